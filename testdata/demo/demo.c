/* A toy server that answers a few requests, one of them slowly. It needs no C library, to stay small. */
#include <stddef.h>
#include <sys/syscall.h>

#define KEEP __attribute__((noinline))

enum { MOST_NUMBERS = 64 };

static KEEP long system_call(long number, long first, const void *second, long third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
	return number;
}

static KEEP void wait_for_request(void)
{
	system_call(SYS_sched_yield, 0, NULL, 0);
}

static KEEP int parse_number(const char **text)
{
	int number = 0;
	for (; **text >= '0'; ++*text)
		number = 10 * number + (**text - '0');
	*text += **text == ' ';
	return number;
}

static KEEP int parse_request(const char *text, int *numbers)
{
	int count = 0;
	while (*text && count < MOST_NUMBERS)
		numbers[count++] = parse_number(&text);
	return count;
}

static KEEP int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static KEEP int partition(int *numbers, int count)
{
	int smaller = 0, pivot = numbers[count - 1];
	for (int i = 0; i < count; i++) {
		int number = numbers[i];
		if (number <= pivot) {
			numbers[i] = numbers[smaller];
			numbers[smaller++] = number;
		}
	}
	return smaller - 1;
}

static KEEP void quick_sort(int *numbers, int count)
{
	if (count < 2)
		return;
	int pivot = partition(numbers, count);
	quick_sort(numbers, pivot);
	quick_sort(numbers + pivot + 1, count - pivot - 1);
}

static KEEP char *format_number(char *out, int number)
{
	if (number > 9)
		out = format_number(out, number / 10);
	*out = (char)('0' + number % 10);
	return out + 1;
}

static KEEP void send_reply(const int *numbers, int count)
{
	char reply[12 * MOST_NUMBERS], *end = reply;
	for (int i = 0; i < count; i++) {
		end = format_number(end, numbers[i]);
		*end++ = i + 1 < count ? ' ' : '\n';
	}
	system_call(SYS_write, 1, reply, end - reply);
}

static KEEP void handle_request(const char *request)
{
	int numbers[MOST_NUMBERS];
	int count = parse_request(request, numbers);
	for (int i = 0; i < count; i++)
		numbers[i] = fibonacci(numbers[i]);
	quick_sort(numbers, count);
	send_reply(numbers, count);
}

static KEEP void serve(void)
{
	static const char *const requests[] = {"9 3 12 7 11 5 10 8", "4 11 6 12 2 9 13", "8 19 3 10 6",
					       "12 10 7 13 9 1"};
	for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
		wait_for_request();
		handle_request(requests[i]);
	}
}

__attribute__((force_align_arg_pointer)) void _start(void)
{
	serve();
	system_call(SYS_exit_group, 0, NULL, 0);
}
