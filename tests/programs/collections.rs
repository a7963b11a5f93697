// Vectors, strings and enums for `print` to show.
#![allow(dead_code, unused_variables)]

enum Shape {
    Dot,
    Circle(u32),
    Rectangle { width: u8, height: u8 },
}

#[repr(i32)]
enum Signed {
    Below(u8) = -2,
    Above(u8) = 2,
}

fn main() {
    let numbers = vec![3, -4, 5];
    let empty: Vec<u64> = Vec::new();
    let text = String::from("héllo");
    let words = vec![String::from("a"), String::new()];
    let slice = &numbers[1..];
    let some = Some(7u16);
    let none: Option<u16> = None;
    let name = Some(String::from("x"));
    let nameless: Option<String> = None;
    let huge = Some(5u128);
    let done: Result<(), i32> = Ok(());
    let shapes = vec![Shape::Dot, Shape::Circle(2), Shape::Rectangle { width: 3, height: 4 }];
    let below = Signed::Below(1);
    let mut overlong: Vec<u8> = Vec::with_capacity(1);

    unsafe { (*(&mut overlong as *mut Vec<u8> as *mut [usize; 3]))[2] = 1 << 40 };
    println!("ready");
    loop {
        std::thread::park();
    }
}
