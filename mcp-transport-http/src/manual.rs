//! Compiles every example in the manual.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    from_rmcp: "docs/from-rmcp.md",
    tools: "docs/tools.md",
    transports: "docs/transports.md",
}
