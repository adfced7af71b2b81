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

m4_ifndef([PKG_PREREQ], [m4_fatal([pkg-config's macros are missing: install pkgconf])])
PKG_PROG_PKG_CONFIG

AC_CHECK_SIZEOF([void *])
AS_IF([test "$ac_cv_sizeof_void_p" != 8],
      [AC_MSG_ERROR([perfreel needs a 64-bit host. It can convert a 32-bit machine's recordings there.])])

AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([log2], [m])

dnl FIND_LIBRARY(PREFIX, MODULE, IF-MISSING): sets PREFIX_CFLAGS and PREFIX_LIBS, unless the user has.
dnl MODULE is a name for pkg-config or, for a library that ships no .pc file, "HEADER -lLIBRARY".
AC_DEFUN([FIND_LIBRARY], [m4_bmatch([$2], [ -l], [
	AC_ARG_VAR([$1_CFLAGS], [C compiler flags for $1])
	AC_ARG_VAR([$1_LIBS], [linker flags for $1])
	: "${$1_LIBS:=m4_bpatsubst([$2], [.* ])}"
	given_CFLAGS=$CFLAGS given_LIBS=$LIBS CFLAGS="$CFLAGS $$1_CFLAGS" LIBS="$$1_LIBS $LIBS"
	AC_MSG_CHECKING([for $2])
	AC_LINK_IFELSE([AC_LANG_PROGRAM([@%:@include <m4_bpatsubst([$2], [ .*])>])],
		       [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); $1_CFLAGS= $1_LIBS=; $3])
	CFLAGS=$given_CFLAGS LIBS=$given_LIBS], [PKG_CHECK_MODULES([$1], [$2], [], [$3])])])

dnl USE_LIBRARY(PREFIX, MODULE, IF-MISSING): finds it, and builds perfreel with it.
AC_DEFUN([USE_LIBRARY], [
	FIND_LIBRARY([$1], [$2], [$3])
	LIBRARY_CFLAGS="$LIBRARY_CFLAGS${$1_CFLAGS:+ $$1_CFLAGS}" LIBS="$$1_LIBS $LIBS"])
AC_SUBST([LIBRARY_CFLAGS])

dnl REQUIRED_LIBRARY(PREFIX, MODULE, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([REQUIRED_LIBRARY], [USE_LIBRARY([$1], [$2], [for_debian="$for_debian $3" for_fedora="$for_fedora $4"])])

for_debian= for_fedora=
REQUIRED_LIBRARY([ZLIB], [zlib], [zlib1g-dev], [zlib-devel])
REQUIRED_LIBRARY([ZSTD], [libzstd], [libzstd-dev], [libzstd-devel])
REQUIRED_LIBRARY([LZMA], [liblzma], [liblzma-dev], [xz-devel])
REQUIRED_LIBRARY([LIBELF], [libelf], [libelf-dev], [elfutils-libelf-devel])
REQUIRED_LIBRARY([LIBDW], [libdw], [libdw-dev], [elfutils-devel])
AC_CHECK_HEADER([libiberty/demangle.h], [demangle_h=libiberty/demangle.h], [demangle_h=demangle.h])
REQUIRED_LIBRARY([LIBIBERTY], [$demangle_h -liberty], [libiberty-dev], [binutils-devel])
AS_IF([test -n "$for_debian"], [AC_MSG_ERROR([libraries are missing.
On Debian or Ubuntu: apt-get install pkgconf$for_debian
On Fedora: dnf install pkgconf$for_fedora])])

dnl OPTIONAL_LIBRARY(NAME, MODULE, DEBIAN-PACKAGE, PURPOSE): used if it is there, unless --without-NAME is given.
dnl Defines HAVE_NAME for C and for automake, and adds a line to the summary.
AC_DEFUN([OPTIONAL_LIBRARY], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do not use $1, for $4])])
	found=yes
	AS_IF([test "$with_$1" = no], [found="no (--without-$1)"],
	      [USE_LIBRARY(m4_toupper([$1]), [$2], [found="no (needs $3)"])])
	AS_IF([test "$found" = yes], [AC_DEFINE([HAVE_]m4_toupper([$1]), [1], [Define to use $1.])],
	      [test "$with_$1" = yes], [AC_MSG_ERROR([$1 is missing. On Debian or Ubuntu: apt-get install $3])])
	AM_CONDITIONAL([HAVE_]m4_toupper([$1]), [test "$found" = yes])
	SUMMARIZE([$4], [$found])])

dnl SUMMARIZE(WHAT, ANSWER)
AC_DEFUN([SUMMARIZE], [summary=$(printf '%s\n  %-28s %s' "$summary" "$1:" "$2")])

summary=
OPTIONAL_LIBRARY([libipt], [intel-pt.h -lipt], [libipt-dev], [Intel PT])
OPTIONAL_LIBRARY([opencsd], [opencsd/c_api/opencsd_c_api.h -lopencsd_c_api], [libopencsd-dev], [CoreSight ETM and ETE])
OPTIONAL_LIBRARY([capstone], [capstone], [libcapstone-dev], [disassembly])
OPTIONAL_LIBRARY([traceevent], [libtraceevent], [libtraceevent-dev], [fields of tracepoints])
OPTIONAL_LIBRARY([libmd], [libmd], [libmd-dev], [checksums of sources])
dnl These two are loaded when they are needed (see base/shared_library.h), so only their headers are built with.
OPTIONAL_LIBRARY([debuginfod], [elfutils/debuginfod.h -ldl], [libdebuginfod-dev], [debuginfod])
OPTIONAL_LIBRARY([libarchive], [archive.h -ldl], [libarchive-dev], [tarballs of perf archive])
OPTIONAL_LIBRARY([isal], [libisal], [libisal-dev], [faster gzip])

found=yes
FIND_LIBRARY([CMOCKA], [cmocka], [found="no (needs libcmocka-dev)"])
SUMMARIZE([unit tests], [$found])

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

SUMMARIZE([compiler], [$CC $CFLAGS${SANITIZER_FLAGS:+ -fsanitize=$enable_sanitizers}])
SUMMARIZE([prefix], [$prefix])
AC_MSG_NOTICE([$PACKAGE_STRING is configured with:$summary])
