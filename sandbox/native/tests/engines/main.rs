//! Real programs under the real engines. `.ci/setup/native.sh` provides what they need.
#![cfg(target_os = "linux")]

mod daemon;
mod images;
mod limits;
mod observation;
mod prebuilt;
mod sleep;
mod support;

/// Makes a test of each function for each engine.
#[macro_export]
macro_rules! for_each_engine {
    ($($test:ident),* $(,)?) => {
        $crate::for_each_engine!(@ gvisor Gvisor $($test)*);
        $crate::for_each_engine!(@ docker Docker $($test)*);
        $crate::for_each_engine!(@ bubblewrap Bubblewrap $($test)*);
    };
    (@ $module:ident $choice:ident $($test:ident)*) => {
        mod $module {
            $(
                #[tokio::test(flavor = "multi_thread")]
                #[ignore = "needs the engine, Node and Python"]
                async fn $test() {
                    let engine = $crate::support::engine(mcp_assay_native::Choice::$choice).await;
                    super::$test(&*engine).await;
                }
            )*
        }
    };
}
