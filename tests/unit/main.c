#include "unit.h"

int main(void)
{
	int failures =
		test_base() + test_address_space() + test_clock() + test_gap_fill() + test_packed_transfers();
#ifdef HAVE_LIBIPT
	failures += test_decoder();
#endif
	return failures > 0;
}
