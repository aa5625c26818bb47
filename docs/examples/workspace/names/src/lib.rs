use proc_macro::TokenStream;
use std::collections::HashSet;

/// `constants!(A B A)` defines a string constant for each distinct name. It does so in the order of
/// a `HashSet`, so the compiler normally gets different code to compile in every build.
#[proc_macro]
pub fn constants(input: TokenStream) -> TokenStream {
    let names: HashSet<String> = input.into_iter().map(|token| token.to_string()).collect();
    let mut code = String::new();
    for name in &names {
        code += &format!("pub const {name}: &str = {name:?};");
    }
    code.parse().unwrap()
}
