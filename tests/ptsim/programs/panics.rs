// Panics that are caught at several levels of a recursion, with destructors on the way.
use std::panic;

struct Guard(u64);

#[inline(never)]
fn work(rounds: u64) -> u64 {
    (0..rounds).fold(1, |sum: u64, i| unsafe { std::ptr::read_volatile(&sum) }.wrapping_mul(31) + i % 7)
}

impl Drop for Guard {
    fn drop(&mut self) {
        work(self.0);
    }
}

#[inline(never)]
fn descend(depth: u64, catching_depth: u64) -> u64 {
    let _guard = Guard(300);
    let below = match depth {
        0 => panic!("the bottom"),
        _ if depth == catching_depth => panic::catch_unwind(|| descend(depth - 1, catching_depth)).unwrap_or(0),
        _ => descend(depth - 1, catching_depth),
    };
    below ^ work(1000)
}

fn main() {
    panic::set_hook(Box::new(|_| ()));
    println!("{}", (0..12).fold(0, |sum, round| sum ^ descend(6, 1 + round % 6)));
}
