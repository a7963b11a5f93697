// Two threads take two Mutexes in opposite orders; with an argument, it indexes past an end instead.
use std::sync::{Barrier, Mutex};
use std::thread;

fn transfer(from: &Mutex<i32>, to: &Mutex<i32>, met: &Barrier) {
    let mut debited = from.lock().unwrap();
    met.wait();
    let mut credited = to.lock().unwrap(); // second lock
    *debited -= 1;
    *credited += 1;
}

fn main() {
    let accounts = [Mutex::new(0), Mutex::new(0)];
    let met = Barrier::new(2);
    let other = &accounts[std::env::args().count()]; // index
    println!("ready");
    thread::scope(|scope| {
        scope.spawn(|| transfer(&accounts[0], other, &met));
        scope.spawn(|| transfer(other, &accounts[0], &met));
    });
}
