// SPDX-License-Identifier: GPL-2.0-only
/* usage: stacks-numbers blas|gmp TURNS  Keeps a library busy in its assembly, which has no CFI. */
#include <cblas.h>
#include <gmp.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 200 };

static void multiply_matrices(int side)
{
	static double wide[3][SIDE * SIDE];
	static float narrow[3][SIDE * SIDE];

	cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, side, side, side, 1, wide[0], side,
		    wide[1], side, 0, wide[2], side);
	cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, narrow[0], side,
		    narrow[1], side, 0, narrow[2], side);
	cblas_zgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side / 2, side / 2, side / 2,
		    (double[]){ 1, 0 }, wide[0], side / 2, wide[1], side / 2, (double[]){ 0, 0 },
		    wide[2], side / 2);
	cblas_dgemv(CblasRowMajor, CblasNoTrans, side, side, 1, wide[0], side, wide[1], 1, 0,
		    wide[2], 1);
	cblas_dnrm2(side * side, wide[0], 1);
}

static void multiply_integers(unsigned long digits)
{
	mpz_t power, factorial, result;

	mpz_inits(power, factorial, result, NULL);
	mpz_ui_pow_ui(power, 7, digits * 10);
	mpz_fac_ui(factorial, digits);
	mpz_gcd(result, power, factorial);
	mpz_setbit(factorial, 0);
	mpz_powm_ui(result, power, 65537, factorial);
	free(mpz_get_str(NULL, 10, result));
	mpz_clears(power, factorial, result, NULL);
}

int main(int argc, char **argv)
{
	for (long turn = argc == 3 ? atol(argv[2]) : 0; turn > 0; turn--) {
		if (!strcmp(argv[1], "blas"))
			multiply_matrices((int)(SIDE - turn % 64));
		else
			multiply_integers((unsigned long)(100 + turn % 64 * 40));
	}
	return 0;
}
