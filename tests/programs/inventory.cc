// Templates, virtual calls, a switch, recursion and an exception, to count by line.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <vector>

struct Item {
	virtual ~Item() = default;
	virtual int price(int count) const = 0;
};

struct Single : Item {
	int price(int count) const override
	{
		return 3 * count;
	}
};

struct Bulk : Item {
	int price(int count) const override
	{
		if (count > 90)
			throw std::range_error("too many");
		return count < 10 ? 2 * count : 20 + price(count - 10);
	}
};

template <typename Number> static Number clamp_to(Number value, Number most)
{
	return value > most ? most : value;
}

static int discount(int day)
{
	switch (day % 7) {
	case 0: return 5;
	case 1: return day / 3;
	case 2: return day % 4;
	case 3: return std::printf("%s", "");
	case 4: return day & 6;
	default: return 0;
	}
}

int main(int argc, char **)
{
	Single single;
	Bulk bulk;
	const Item *items[] = {&single, &bulk};
	std::map<int, int> sales;
	std::vector<int> totals;
	for (int day = 0; day < 200 * argc; day++) {
		try {
			sales[day % 17] += items[day % 2]->price(day % 97) - discount(day);
		} catch (const std::range_error &) {
			sales[-1]++;
		}
	}
	totals.reserve(sales.size());
	for (auto &sale : sales)
		totals.push_back(clamp_to(sale.second, 900));
	std::sort(totals.begin(), totals.end(), [](int a, int b) { return a > b; });
	std::printf("%d %.1f\n", totals[0], clamp_to(totals[1] / 2.0, 400.0));
}
