AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/src $(LIBRARY_CFLAGS)
AM_CFLAGS = -std=gnu11 $(WARNING_FLAGS) $(SANITIZER_FLAGS)
ARFLAGS = cr

bin_PROGRAMS = perfreel
perfreel_SOURCES =
perfreel_LDADD = libperfreel.a

# All but cli/, for the tests to link too.
noinst_LIBRARIES = libperfreel.a
libperfreel_a_SOURCES =

completiondir = $(datadir)/bash-completion/completions
completion_DATA = completion/perfreel
CLEANFILES = completion/perfreel

completion/perfreel: src/cli/perfreel.bash
	$(AM_V_GEN)$(MKDIR_P) completion && cp $(srcdir)/src/cli/perfreel.bash $@

# The flame graph's script is compiled in, as a string.
nodist_libperfreel_a_SOURCES = src/output/flamegraph_script.c
CLEANFILES += src/output/flamegraph_script.c

src/output/flamegraph_script.c: src/output/flamegraph.js
	$(AM_V_GEN)$(MKDIR_P) src/output && { \
		echo '#include "output/flamegraph_page.h"'; echo 'const char flamegraph_script[] ='; \
		sed -e '/^ *\/\//d' -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $(srcdir)/src/output/flamegraph.js; echo ';'; } >$@

dist_man_MANS = man/perfreel.1 man/perfreel-arm.7 man/perfreel-ci.7 man/perfreel-compilers.7 man/perfreel-inputs.7 \
	man/perfreel-memprof.7 man/perfreel-pmclog.7 man/perfreel-programs.7 man/perfreel-pt.7 man/perfreel-outliers.7 man/perfreel-samples.7 \
	man/perfreel-lines.7 man/perfreel-waits.7
EXTRA_DIST = src/cli/perfreel.bash src/output/flamegraph.js HACKING bootstrap testdata tests

# EXTRA_DIST takes the folder tests from the build tree too.
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) -prune -exec rm -rf {} +

include src/base/sources.am
include src/arch/sources.am
include src/symbols/sources.am
include src/recording/sources.am
include src/input/sources.am
include src/trace/sources.am
include src/timeline/sources.am
include src/stack/sources.am
include src/sample/sources.am
include src/analysis/sources.am
include src/pgo/sources.am
include src/output/sources.am
include src/convert/sources.am
include src/cli/sources.am
include tests/sources.am
