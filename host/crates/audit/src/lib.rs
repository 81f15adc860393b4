//! The audit pipeline: discover, scan, probe, judge, score.

pub mod exports;
pub mod score;
