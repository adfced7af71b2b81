#include "unit.h"

int main(void)
{
	return test_base() + test_address_space() + test_clock() + test_decoder() > 0;
}
