/* Has 32,767 stacks of descend(), and each runs about a hundred instructions. */
static volatile unsigned sink;

#define FOUR_READS (sink + sink + sink + sink)
#define SIXTEEN_READS (FOUR_READS + FOUR_READS + FOUR_READS + FOUR_READS)

static inline __attribute__((always_inline)) void scramble(void)
{
	sink = SIXTEEN_READS;
}

static void spin(void)
{
	for (unsigned i = 0; i < 50000; i++)
		sink += i;
}

static void descend(unsigned depth)
{
	sink = SIXTEEN_READS + SIXTEEN_READS;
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
