AC_PREREQ([2.69])
AC_INIT([sonde], [0.2.0])
AC_CONFIG_SRCDIR([src/base/error.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE
AM_CONDITIONAL([NATIVE_BUILD], [test "$cross_compiling" = no])
AC_CHECK_TOOL([OBJDUMP], [objdump])
AS_IF([test -z "$OBJDUMP"], [AC_MSG_ERROR([install objdump first (Debian package binutils)])])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([install pkg-config first (Debian package pkg-config)])])

AC_ARG_ENABLE([static-link],
  [AS_HELP_STRING([--enable-static-link], [make one stripped file that needs no library])],
  [], [enable_static_link=no])
AS_IF([test "$enable_static_link" = yes], [
  AC_DEFINE([STATIC_LINK], [1], [Whether every library is linked in.])
  link_mode=--static
])

dnl Everything missing is named at the end, so that one round of installing is enough.
missing=
AC_DEFUN([SONDE_MISSING], [missing="$missing
  $1 (Debian package $2)"])

dnl SONDE_LIBRARY(pkg-config name, Debian package, [minimum version])
AC_DEFUN([SONDE_LIBRARY], [
  AC_MSG_CHECKING([for $1])
  PKG_CHECK_EXISTS([$1 m4_ifval([$3], [>= $3])], [
    AC_MSG_RESULT([yes])
    DEPENDENCY_CFLAGS="$DEPENDENCY_CFLAGS $($PKG_CONFIG --cflags $1)"
    DEPENDENCY_LIBS="$DEPENDENCY_LIBS $($PKG_CONFIG $link_mode --libs $1)"
  ], [AC_MSG_RESULT([no]); SONDE_MISSING([$1[]m4_ifval([$3], [ $3 or later])], [$2])])])

dnl SONDE_LATE_LIBRARY(link name, header, Debian package, macro): one that is loaded on first use.
AC_DEFUN([SONDE_LATE_LIBRARY], [
  dnl The linker is asked, since lib$1.so may be a script that names several.
  soname=$(echo 'int main(void) { return 0; }' |
    $CC $LDFLAGS -x c - -o conftest.late -Wl,--no-as-needed -l$1 2>/dev/null &&
    $OBJDUMP -p conftest.late | awk '$[]1 == "NEEDED" && $[]2 ~ /^lib$1\./ { print $[]2 }')
  rm -f conftest.late
  AC_CHECK_HEADER([$2], [], [soname=])
  AS_IF([test -z "$soname"], [SONDE_MISSING([lib$1], [$3])])
  AC_DEFINE_UNQUOTED([$4], ["$soname"], [The name to load lib$1 by.])])

SONDE_LIBRARY([libdw], [libdw-dev], [0.188])
SONDE_LIBRARY([libelf], [libelf-dev], [0.188])
SONDE_LIBRARY([libunwind-ptrace], [libunwind-dev])
SONDE_LIBRARY([libunwind-generic], [libunwind-dev])
SONDE_LIBRARY([readline], [libreadline-dev])
SONDE_LIBRARY([jansson], [libjansson-dev], [2.11])
SONDE_LIBRARY([libseccomp], [libseccomp-dev])
SONDE_LIBRARY([libzstd], [libzstd-dev])
SONDE_LIBRARY([libdeflate], [libdeflate-dev])
SONDE_LIBRARY([liblzma], [liblzma-dev])
SONDE_LIBRARY([zlib], [zlib1g-dev])
SONDE_LIBRARY([libprotobuf-c], [libprotobuf-c-dev])
AS_IF([test "$enable_static_link" = yes], [
  SONDE_LIBRARY([capstone], [libcapstone-dev])
  SONDE_LIBRARY([ncursesw], [libncurses-dev])
  AC_CHECK_LIB([bz2], [BZ2_bzDecompress], [DEPENDENCY_LIBS="$DEPENDENCY_LIBS -lbz2"],
    [SONDE_MISSING([libbz2], [libbz2-dev])])
  dnl Its own list names the libraries of every archive format, and sonde reads none.
  link_mode=
  SONDE_LIBRARY([libarchive], [libarchive-dev])
  SONDE_LIBRARY([liblz4], [liblz4-dev])
  AC_CHECK_HEADER([elfutils/debuginfod.h], [], [SONDE_MISSING([libdebuginfod], [libdebuginfod-dev])])
], [
  SONDE_LATE_LIBRARY([capstone], [capstone/capstone.h], [libcapstone-dev], [CAPSTONE_SONAME])
  SONDE_LATE_LIBRARY([ncursesw], [curses.h], [libncurses-dev], [NCURSES_SONAME])
  SONDE_LATE_LIBRARY([archive], [archive.h], [libarchive-dev], [ARCHIVE_SONAME])
  SONDE_LATE_LIBRARY([debuginfod], [elfutils/debuginfod.h], [libdebuginfod-dev], [DEBUGINFOD_SONAME])
])
dnl First, since readline has an xmalloc too.
AC_CHECK_LIB([iberty], [cplus_demangle], [DEPENDENCY_LIBS="-liberty $DEPENDENCY_LIBS"],
  [SONDE_MISSING([libiberty], [libiberty-dev])])
AC_SEARCH_LIBS([timer_create], [rt])
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_HEADER([uthash.h], [], [SONDE_MISSING([uthash], [uthash-dev])])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [SONDE_MISSING([protoc-c], [protobuf-c-compiler])])
AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])
AS_IF([test -z "$SCDOC"], [SONDE_MISSING([scdoc], [scdoc])])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([install these first, or run ./quickstart:$missing])])
dnl src/base/library.c says why dlopen is wrapped.
AS_IF([test "$enable_static_link" = yes], [
  DEPENDENCY_LIBS="-static -s -Wl,--gc-sections,--start-group $DEPENDENCY_LIBS -Wl,--end-group"
  DEPENDENCY_LIBS="$DEPENDENCY_LIBS -Wl,--wrap=dlopen,--wrap=__libc_dlopen_mode,-u,__wrap_dlopen"
])
AC_SUBST([DEPENDENCY_CFLAGS])
AC_SUBST([DEPENDENCY_LIBS])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
  [AC_MSG_NOTICE([make check needs cmocka (Debian package libcmocka-dev)])
   CMOCKA_LIBS=-lcmocka])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
