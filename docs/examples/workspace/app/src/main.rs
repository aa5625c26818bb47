pub mod animals {
    names::constants!(ANT BEE CAT DOVE EAGLE FALCON GIRAFFE HEDGEHOG IMPALA JAY ANT CAT);
}

fn main() {
    println!("{} and {}", animals::ANT, animals::BEE);
}
