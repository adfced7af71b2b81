/* Has 32,767 stacks of descend(), and each runs about a hundred instructions. */
static volatile unsigned sink;

#define FOUR_TIMES(code) code code code code

static inline __attribute__((always_inline)) void scramble(void)
{
	FOUR_TIMES(FOUR_TIMES(sink ^= 5;))
}

static void spin(void)
{
	for (unsigned i = 0; i < 50000; i++)
		sink += i;
}

static void descend(unsigned depth)
{
	FOUR_TIMES(FOUR_TIMES(sink++;))
	if (!depth) {
		scramble();
		return;
	}
	descend(depth - 1);
	descend(depth - 1);
}

int main(void)
{
	descend(14);
	spin();
	return 0;
}
