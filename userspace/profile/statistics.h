// SPDX-License-Identifier: GPL-2.0-only
/* Two-sided p-values: how often chance alone gives a result at least so far from the expected. */
#pragma once

/* Of `hits` in `hits + misses` trials, each a hit with this chance. They need not be whole. */
double binomial_p_value(double hits, double misses, double chance);
/* Of Student's t. */
double student_p_value(double t, double degrees_of_freedom);
