// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/demangle.h"

#include <stdio.h>
#include <string.h>

#include "check.h"

static struct arena arena;

#define CHECK_NAME(mangled, expected) CHECK_STR(demangle(&arena, mangled), expected)

TEST(overloads_differ_and_return_types_are_left_out)
{
	CHECK_NAME("_ZN4shop4CartILi3EE5totalEi", "shop::Cart<3>::total(int)");
	CHECK_NAME("_ZNK4shop4CartILi3EE5totalEd", "shop::Cart<3>::total(double) const");
	CHECK_NAME("_Z4swapIiEvRT_S1_", "swap<int>(int&, int&)");
}

TEST(rust_names_lose_their_hashes)
{
	CHECK_NAME("_ZN4shop4Cart5total17h0123456789abcdefE", "shop::Cart::total");
	CHECK_NAME("_ZN4shop3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.12",
		   "shop::run::{{closure}}");
	CHECK_NAME("_ZN36_$LT$T$u20$as$u20$shop..part..Of$GT$3get17h0123456789abcdefE",
		   "<T as shop::part::Of>::get");
	CHECK_NAME("_RNvNtCs1234_4shop4cart5total", "shop::cart::total");
}

TEST(clones_take_their_functions_name)
{
	CHECK_NAME("parse.isra.0.cold", "parse");
	CHECK_NAME("_ZL5parsei.constprop.0", "parse(int)");
	CHECK_NAME("__GI__IO_fflush.cold", "_IO_fflush");
	CHECK_NAME("main._omp_fn.0", "main._omp_fn.0");
	CHECK_NAME("list.partition", "list.partition");
}

TEST(a_part_of_a_coroutine_is_named_for_its_function)
{
	CHECK_NAME("_ZN4shop5fetchEPZNS_5fetchEiE22_ZN4shop5fetchEi.Frame.actor.cold",
		   "shop::fetch(int) [clone .actor]");
}

TEST(d_ocaml_fortran_and_pascal_are_spelt_as_in_their_sources)
{
	CHECK_NAME("_D4shop4Cart5totalMFiZv", "shop.Cart.total(int)");
	CHECK_NAME("camlStdlib__List__rev_map_85", "Stdlib.List.rev_map");
	CHECK_NAME("camlShop.hot_85", "Shop.hot");
	CHECK_NAME("camlShop$add_85", "Shop.add");
	CHECK_NAME("camlShop__$3e$3e$3d_12", "Shop.>>=");
	CHECK_NAME("camlShop__fun_90", "Shop.fun_90");
	CHECK_NAME("caml_alloc_small", "caml_alloc_small");
	CHECK_NAME("__shop_MOD_total", "shop::total");
	CHECK_NAME("P$SHOP_$$_HOT$LONGINT$$LONGINT", "SHOP.HOT");
	CHECK_NAME("SHOP$_$TCART_$__$$_TOTAL$LONGINT", "SHOP.TCART.TOTAL");
	CHECK_NAME("shop__total", "shop__total");
}

TEST(a_d_name_that_would_take_for_ever_stays_mangled)
{
	char name[512] = "_D1a", *end = name + strlen(name);

	for (int i = 0; i < 60; i++)
		end = stpcpy(end, "9__T1aS");
	CHECK_NAME(name, name);
}

TEST(other_names_stay)
{
	CHECK_NAME("i", "i");
	CHECK_NAME("_Znot_mangled", "_Znot_mangled");
	CHECK_NAME("_R", "_R");
	CHECK_NAME("", "");
}

TEST(a_long_name_comes_out_whole)
{
	char mangled[4000] = "_ZN", expected[4000] = "";
	char *in = mangled + 3, *out = expected;

	for (int i = 0; i < 200; i++) {
		in = stpcpy(in, "9namespace");
		out = stpcpy(out, "namespace::");
	}
	stpcpy(in, "1fEv");
	stpcpy(out, "f()");
	CHECK_NAME(mangled, expected);
}

/* Each type is a pair of the one before. */
static char *append_doubling_types(char *at)
{
	at = stpcpy(at, "1pIiiE");
	for (int i = 0; i < 35; i++) {
		char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		at += sprintf(at, "S_IS%c_S%c_E", last, last);
	}
	return at;
}

TEST(a_name_that_grows_without_bound_stays_mangled)
{
	char mangled[1000];

	append_doubling_types(stpcpy(mangled, "_Z1f"));
	CHECK_NAME(mangled, mangled);
}

TEST(a_name_that_takes_for_ever_stays_mangled)
{
	char mangled[1000];

	/* A pack expansion is searched before any of it is printed. */
	stpcpy(append_doubling_types(stpcpy(mangled, "_Z1fDpFv")), "E");
	for (int turn = 0; turn < 2; turn++) {
		CHECK_NAME(mangled, mangled);
		CHECK_NAME("_Z1fv", "f()");
	}
}

TEST(deep_nesting_does_not_overflow_the_stack)
{
	static char mangled[8100] = "_Z1f";

	memset(mangled + 4, 'P', 8000);
	mangled[8004] = 'i';
	CHECK_NAME(mangled, mangled);
}
