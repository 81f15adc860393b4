//! The fields of a MySQL packet. Each read gives `None` if the packet ends too early.

use crate::text_of;

pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(count)?;
        self.0 = rest;
        Some(taken)
    }

    /// Little-endian, of up to eight bytes.
    pub fn integer(&mut self, size: usize) -> Option<u64> {
        Some(self.bytes(size)?.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
    }

    /// Up to a zero byte.
    pub fn terminated(&mut self) -> Option<&'a [u8]> {
        let length = self.0.iter().position(|byte| *byte == 0)?;
        self.bytes(length + 1).map(|text| &text[..length])
    }

    /// Bytes with their length in front.
    fn counted(&mut self) -> Option<&'a [u8]> {
        let length = match self.integer(1)? {
            0xfc => self.integer(2)?,
            0xfd => self.integer(3)?,
            0xfe => self.integer(8)?,
            short => short,
        };
        self.bytes(length.try_into().ok()?)
    }

    /// The values of `COM_STMT_EXECUTE`, from after the statement's id.
    pub fn parameters(&mut self, count: usize, types: &mut Vec<u8>) -> Option<Vec<String>> {
        // The cursor's flags, and the count of iterations.
        self.bytes(5)?;
        if count == 0 {
            return Some(Vec::new());
        }
        let nulls = self.bytes(count.div_ceil(8))?;
        if self.integer(1)? == 1 {
            *types = self.bytes(2 * count)?.iter().step_by(2).copied().collect();
        }
        let value = |index: usize| {
            Some(match *types.get(index)? {
                kind if kind == 0x06 || nulls[index / 8] >> (index % 8) & 1 == 1 => "NULL".into(),
                0x01 => (self.integer(1)? as i8).to_string(),
                0x02 | 0x0d => (self.integer(2)? as i16).to_string(),
                0x03 | 0x09 => (self.integer(4)? as i32).to_string(),
                0x08 => (self.integer(8)? as i64).to_string(),
                0x04 => f32::from_bits(self.integer(4)? as u32).to_string(),
                0x05 => f64::from_bits(self.integer(8)?).to_string(),
                _ => text_of(self.counted()?),
            })
        };
        (0..count).map(value).collect()
    }
}
