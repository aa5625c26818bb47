use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

async fn echo(number: u64) -> u64 {
    let (mut near, mut far) = tokio::net::UnixStream::pair().unwrap();
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_millis(number % 7)).await;
        far.write_u64((0..number * 50).map(|n| n.to_string().len() as u64).sum()).await.unwrap();
    });
    near.read_u64().await.unwrap()
}

fn main() {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut total = 0;
        for task in (0..200).map(|number| tokio::spawn(echo(number))).collect::<Vec<_>>() {
            total += task.await.unwrap();
        }
        println!("{total}");
    });
}
