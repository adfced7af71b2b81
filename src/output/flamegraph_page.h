/* The fixed parts of a flame graph. */
#pragma once

enum { FLAME_TOP = 72, FLAME_ROW = 17 }; /* in pixels */

extern const char flamegraph_style[], flamegraph_controls[];
extern const char flamegraph_script[]; /* the text of flamegraph.js; see Makefile.am */
