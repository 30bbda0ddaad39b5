// SPDX-License-Identifier: GPL-2.0-only
#include "profile/statistics.h"

#include <math.h>

/*
 * The regularized incomplete beta function, from its hypergeometric series (DLMF 8.17.8). All the
 * terms are positive, and they shrink from the first where x is below the distribution's mean.
 */
static double beta_series(double x, double a, double b)
{
	enum { MAX_TERMS = 1000000 };
	double term = 1, sum = 1;

	for (int n = 0; n < MAX_TERMS && term > sum * 1e-14; n++) {
		term *= (a + b + n) / (a + 1 + n) * x;
		sum += term;
	}
	return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) * sum / a;
}

static double incomplete_beta(double x, double a, double b)
{
	if (x <= 0 || x >= 1)
		return x >= 1;
	return x * (a + b + 2) < a + 1 ? beta_series(x, a, b) : 1 - beta_series(1 - x, b, a);
}

/* The chance of at least `hits`. */
static double binomial_tail(double hits, double misses, double chance)
{
	return hits > 0 ? incomplete_beta(chance, hits, misses + 1) : 1;
}

double binomial_p_value(double hits, double misses, double chance)
{
	double above = binomial_tail(hits, misses, chance);
	double below = binomial_tail(misses, hits, 1 - chance);

	return fmin(1, 2 * fmin(above, below));
}

double student_p_value(double t, double degrees_of_freedom)
{
	/* Beyond this the distribution is all but normal, and the series is slow. */
	double degrees = fmin(degrees_of_freedom, 1000);

	return incomplete_beta(degrees / (degrees + t * t), degrees / 2, 0.5);
}
