AC_INIT([perfreel], [0.2.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([.build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])
AC_CONFIG_HEADERS([config.h])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE

dnl REQUIRE_LIBRARY(HEADER, LIBRARY, FUNCTION, PACKAGE)
AC_DEFUN([REQUIRE_LIBRARY], [
	AC_CHECK_HEADER([$1], [AC_SEARCH_LIBS([$3], [$2], [], [missing="$missing $4"])], [missing="$missing $4"])])

missing=
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([log2], [m])
REQUIRE_LIBRARY([zlib.h], [z], [crc32_combine], [zlib1g-dev])
REQUIRE_LIBRARY([zstd.h], [zstd], [ZSTD_decompressStream], [libzstd-dev])
REQUIRE_LIBRARY([lzma.h], [lzma], [lzma_stream_decoder], [liblzma-dev])
REQUIRE_LIBRARY([gelf.h], [elf], [elf_begin], [libelf-dev])
REQUIRE_LIBRARY([elfutils/libdw.h], [dw], [dwarf_begin_elf], [libdw-dev])
REQUIRE_LIBRARY([intel-pt.h], [ipt], [pt_insn_next], [libipt-dev])
REQUIRE_LIBRARY([capstone/capstone.h], [capstone], [cs_open], [libcapstone-dev])
REQUIRE_LIBRARY([libiberty/demangle.h], [iberty], [cplus_demangle], [libiberty-dev])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([libraries are missing. On Debian or Ubuntu: apt-get install$missing])])

AC_DEFINE([HAVE_LIBIPT], [1], [libipt is there.])
AC_DEFINE([HAVE_CAPSTONE], [1], [capstone is there.])

dnl OPTIONAL_LIBRARY(NAME, HEADER, FUNCTION, MACRO, PACKAGE, PURPOSE)
AC_DEFUN([OPTIONAL_LIBRARY], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do not use lib$1, which $6])])
	AS_IF([test "$with_$1" != no], [
		found=no
		AC_CHECK_HEADER([$2], [AC_SEARCH_LIBS([$3], [$1], [found=yes])])
		AS_IF([test $found = yes], [AC_DEFINE([$4], [1], [lib$1 is there.])],
		      [test "$with_$1" = yes], [AC_MSG_ERROR([lib$1 is missing. On Debian or Ubuntu: apt-get install $5])],
		      [AC_MSG_NOTICE([going on without $5, which $6])])])])

OPTIONAL_LIBRARY([isal], [isa-l/igzip_lib.h], [isal_deflate], [HAVE_ISAL], [libisal-dev], [writes gzip faster])
OPTIONAL_LIBRARY([traceevent], [traceevent/event-parse.h], [tep_parse_event], [HAVE_TRACEEVENT], [libtraceevent-dev],
		 [reads the fields of tracepoints])

AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests], [have_cmocka=yes], [have_cmocka=no])
AS_IF([test $have_cmocka = no], [AC_MSG_NOTICE([make check needs libcmocka-dev])])

dnl KEEP_FLAGS(VARIABLE, FLAGS): appends those that the compiler knows.
AC_DEFUN([KEEP_FLAGS], [
	for flag in $2; do
		given_CFLAGS=$CFLAGS
		CFLAGS="$CFLAGS -Werror $flag"
		AC_MSG_CHECKING([whether $CC accepts $flag])
		AC_LINK_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
			       [$1="$$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
		CFLAGS=$given_CFLAGS
	done])

KEEP_FLAGS([WARNING_FLAGS], [-Wall -Wextra -Wno-missing-field-initializers -Wconversion -Wshadow -Wformat=2 dnl
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wundef -Wvla -Wimplicit-fallthrough -Wlogical-op])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
AC_SUBST([WARNING_FLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@], [build with -fsanitize=LIST (address,undefined)])])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "${enable_sanitizers:-no}" != no],
      [SANITIZER_FLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
