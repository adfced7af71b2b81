#include "output/flamegraph_page.h"

const char flamegraph_style[] = "<style>\n"
				"svg { font: 12px sans-serif; background: #fff }\n"
				"#frames svg { cursor: pointer }\n"
				"#frames rect { stroke: #fff; stroke-width: .5 }\n"
				"#frames svg:hover rect { stroke: #000; stroke-width: 2 }\n"
				"#frames text { pointer-events: none }\n"
				".inlined rect { fill-opacity: .5 }\n"
				".inlined text { font-style: italic }\n"
				".caller { opacity: .55 }\n"
				".match rect { fill: #f04fd8 }\n"
				"#heading { font-size: 16px; font-weight: bold }\n"
				"#reset, #invert { cursor: pointer; text-decoration: underline }\n"
				"</style>\n";

const char flamegraph_controls[] =
	"<svg x='100%' overflow='visible'>\n"
	"<text id='invert' x='-240' y='22' text-anchor='end'/>\n"
	"<text id='reset' x='-330' y='22' text-anchor='end' visibility='hidden'>Reset zoom</text>\n"
	"<text id='matched' x='-8' y='44' text-anchor='end'/>\n"
	"<foreignObject x='-228' y='4' width='224' height='28'>\n"
	"<input xmlns='http://www.w3.org/1999/xhtml' id='search' type='search' style='width: 218px'\n"
	" placeholder='Search (regular expression)' aria-label='Search'/>\n"
	"</foreignObject>\n"
	"</svg>\n";
