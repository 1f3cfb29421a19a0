"""Go, Rust and the JVM. We do not see what their tests open, so we go by custom and by reading."""
