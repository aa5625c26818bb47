#[derive(serde_derive::Serialize, serde_derive::Deserialize)]
pub struct Point<T> {
    pub name: String,
    pub place: (T, T),
}

fn main() {
    let point = Point { name: "origin".into(), place: (0, 0) };
    println!("{} {:?}", point.name, point.place);
}
