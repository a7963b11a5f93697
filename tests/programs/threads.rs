// The main thread joins "worker", which sleeps. Prints "ready".
use std::{thread, time::Duration};

#[inline(never)]
fn doze() {
    println!("ready");
    loop {
        thread::sleep(Duration::from_secs(3600));
    }
}

fn main() {
    let worker = thread::Builder::new().name("worker".into()).spawn(doze);
    worker.unwrap().join().unwrap();
}
