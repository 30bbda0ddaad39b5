// SPDX-License-Identifier: GPL-2.0-only
/* Each label probe_* marks an address whose names the tests know. */
#define INLINE inline __attribute__((always_inline))
#define PROBE(name) __asm__ volatile("probe_" #name ": nop")

namespace shop
{
namespace
{
struct Till {
	INLINE void ring()
	{
		PROBE(local);
	}
};
} // namespace

template <int N> struct Cart {
	INLINE long price(int count) const
	{
		PROBE(template);
		return count * N;
	}

	__attribute__((noinline)) long total(int count)
	{
		Till().ring();
		return price(count);
	}
};

} // namespace shop

int main(int count, char **)
{
	auto check = []() __attribute__((noinline))
	{
		struct Guard {
			static INLINE void hold()
			{
				PROBE(lambda);
			}
		};
		Guard::hold();
	};

	check();
	return (int)shop::Cart<3>().total(count);
}
