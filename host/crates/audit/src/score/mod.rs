//! The score and the checklist.
