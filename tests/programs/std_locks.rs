// Main holds a Mutex that "locker" wants, while "waiter" awaits a Condvar and "receiver" a message.
use std::sync::{mpsc, Condvar, Mutex};
use std::thread;

static TABLE: Mutex<u32> = Mutex::new(0);
static QUEUE: Mutex<u32> = Mutex::new(0);
static FILLED: Condvar = Condvar::new();

fn start(name: &str, run: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(run).unwrap();
}

fn main() {
    let _held = TABLE.lock();
    let (_sender, receiver) = mpsc::channel::<u32>();
    start("locker", || drop(TABLE.lock()));
    start("waiter", || drop(FILLED.wait(QUEUE.lock().unwrap())));
    start("receiver", move || drop(receiver.recv()));
    println!("ready");
    thread::sleep(std::time::Duration::from_secs(3600));
}
