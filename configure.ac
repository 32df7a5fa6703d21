AC_INIT([weft], [0.1.0])
AC_CONFIG_SRCDIR([shim/Makefile.inc])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*-linux-gnu], [],
        [AC_MSG_ERROR([weft runs on x86-64 Linux with glibc only, not on $host])])

AC_CHECK_TOOLS([CC], [gcc cc clang])
AS_IF([test -z "$CC"], [AC_MSG_ERROR([a C compiler is missing: install build-essential])])
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])

missing=
# WEFT_NEED(VARIABLE, pkg-config module, Debian package)
AC_DEFUN([WEFT_NEED],
         [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
WEFT_NEED([CHECK], [check], [check])
WEFT_NEED([JANSSON], [jansson], [libjansson-dev])
WEFT_NEED([LIBELF], [libelf], [libelf-dev])
WEFT_NEED([LIBDW], [libdw], [libdw-dev])
WEFT_NEED([LIBUNWIND], [libunwind-generic], [libunwind-dev])
AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [AC_SUBST([ZYDIS_LIBS], [-lZydis])],
             [missing="$missing libzydis-dev"])
AC_CHECK_LIB([supc++], [__cxa_demangle], [:], [missing="$missing g++"])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([libraries are missing: install$missing])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
AC_ARG_ENABLE([debug], [AS_HELP_STRING([--enable-debug], [check lock ranks and contexts at run time])])
AS_IF([test "$enable_debug" = yes], [AC_DEFINE([WF_DEBUG], [1], [Check lock ranks and contexts.])])

AC_CONFIG_FILES([Makefile weft.pc])
AC_OUTPUT
