// A producer and a consumer that take turns on an unbuffered channel.
package main

var sink int

//go:noinline
func work(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += i
	}
}

//go:noinline
func producer(items chan<- int) {
	for i := 0; i < 300; i++ {
		work(300)
		items <- i
	}
	close(items)
}

//go:noinline
func consumer(items <-chan int, done chan<- bool) {
	for range items {
		work(1000)
	}
	done <- true
}

func main() {
	items, done := make(chan int), make(chan bool)
	go producer(items)
	go consumer(items, done)
	<-done
}
