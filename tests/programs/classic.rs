// Classic hangs in Rust, and a pool at rest. The argument names one.
use std::sync::{mpsc, Arc, Barrier, Mutex};
use std::{env, thread, time::Duration};

fn rest() {
    thread::sleep(Duration::from_secs(3600));
}

fn main() {
    let scene = env::args().nth(1).unwrap();
    let barrier = Arc::new(Barrier::new(2));
    let (sender, receiver) = mpsc::sync_channel(1);

    println!("ready");
    match scene.as_str() {
        "opposite-order" => {
            static LOCKS: [Mutex<()>; 2] = [Mutex::new(()), Mutex::new(())];
            let take = move |first: usize| {
                let _first = LOCKS[first].lock();
                barrier.wait();
                let _second = LOCKS[1 - first].lock();
            };
            let other = take.clone();
            thread::spawn(move || other(0));
            take(1);
        }
        "full-channel" => {
            thread::spawn(move || while sender.send(1).is_ok() {});
            rest();
        }
        "short-barrier" => {
            thread::spawn(move || barrier.wait());
            rest();
        }
        _ => {
            thread::spawn(move || receiver.recv());
            rest();
        }
    }
}
