// SPDX-License-Identifier: GPL-2.0-only
/* A small ray tracer, for the tutorial. It writes a PPM image to standard output. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 800, HEIGHT = 600, RAYS_PER_PIXEL = 2, BOUNCES = 3 };

struct vector {
	double x, y, z;
};

struct ray {
	struct vector origin, direction;
};

struct sphere {
	struct vector centre, colour;
	double radius, shine;
};

static const struct sphere scene[] = {
	{ { 0, -1001, 5 }, { 0.8, 0.8, 0.7 }, 1000, 0.1 },
	{ { 0, 0, 5 }, { 0.9, 0.2, 0.2 }, 1, 0.3 },
	{ { -2.1, 0, 6 }, { 0.9, 0.9, 0.9 }, 1, 0.8 },
	{ { 1.6, -0.4, 4.2 }, { 0.2, 0.4, 0.9 }, 0.6, 0.2 },
};
static const struct vector sun = { 0.48, 0.8, -0.36 }, sky = { 0.5, 0.7, 1 };

/* a + b * t */
static struct vector add(struct vector a, struct vector b, double t)
{
	return (struct vector){ a.x + b.x * t, a.y + b.y * t, a.z + b.z * t };
}

static struct vector scale(struct vector v, double t)
{
	return (struct vector){ v.x * t, v.y * t, v.z * t };
}

static double dot(struct vector a, struct vector b)
{
	return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct vector unit(struct vector v)
{
	return scale(v, 1 / sqrt(dot(v, v)));
}

static const struct sphere *nearest_hit(struct ray ray, double *distance)
{
	const struct sphere *nearest = NULL;

	*distance = INFINITY;
	for (size_t i = 0; i < sizeof(scene) / sizeof(scene[0]); i++) {
		struct vector to = add(scene[i].centre, ray.origin, -1);
		double along = dot(to, ray.direction);
		double inside = scene[i].radius * scene[i].radius - dot(to, to) + along * along;
		double t = inside > 0 ? along - sqrt(inside) : 0;

		if (t > 1e-6 && t < *distance) {
			*distance = t;
			nearest = &scene[i];
		}
	}
	return nearest;
}

static struct vector trace(struct ray ray, int bounces)
{
	double distance;
	const struct sphere *sphere = nearest_hit(ray, &distance);

	if (!sphere || !bounces)
		return sky;

	struct vector point = add(ray.origin, ray.direction, distance);
	struct vector normal = unit(add(point, sphere->centre, -1));
	struct ray mirrored = { point,
				add(ray.direction, normal, -2 * dot(ray.direction, normal)) };
	double light = 0.15;

	if (!nearest_hit((struct ray){ point, sun }, &distance))
		light += 0.85 * fmax(0, dot(normal, sun));
	return add(scale(sphere->colour, light * (1 - sphere->shine)), trace(mirrored, bounces - 1),
		   sphere->shine);
}

static double jitter(void)
{
	return (double)rand() / RAND_MAX; /* NOLINT(cert-*): no secret depends on it */
}

/* Averages rays through random points of the pixel. The seed makes every run draw the same. */
static struct vector render_pixel(int x, int y)
{
	struct vector sum = { 0 };

	srand(y * WIDTH + x);
	for (int i = 0; i < RAYS_PER_PIXEL; i++) {
		double right = x + jitter() - WIDTH / 2.0, up = HEIGHT / 2.0 - y - jitter();
		struct ray ray = { .direction = unit((struct vector){ right, up, HEIGHT }) };

		sum = add(sum, trace(ray, BOUNCES), 1.0 / RAYS_PER_PIXEL);
	}
	return sum;
}

static void write_pixel(struct vector colour)
{
	putchar((int)(255 * sqrt(colour.x)));
	putchar((int)(255 * sqrt(colour.y)));
	putchar((int)(255 * sqrt(colour.z)));
}

int main(void)
{
	printf("P6\n%d %d\n255\n", WIDTH, HEIGHT);
	for (int y = 0; y < HEIGHT; y++)
		for (int x = 0; x < WIDTH; x++)
			write_pixel(render_pixel(x, y));
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
