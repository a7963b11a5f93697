// Sleeps under a Rust method and an inlined function.
mod shop {
    pub struct Till(pub u64);

    #[inline(always)]
    fn rest(seconds: u64) {
        std::thread::sleep(std::time::Duration::from_secs(seconds)); // @rest
    }

    impl Till {
        #[inline(never)]
        pub fn ring(&self) {
            rest(self.0); // @ring
            println!("woken");
        }
    }
}

fn main() {
    println!("ready");
    shop::Till(3600).ring(); // @main
    println!("done");
}
