//! Pictures and sounds. The text is in each format's comment.

use super::archive::stored_blocks;

/// The width and height of a picture.
const SIDE: u8 = 32;
const MAX_COMMENT: usize = 60_000;
const SAMPLE_RATE: u32 = 8000;

fn pixels() -> impl Iterator<Item = (u8, u8)> {
    (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| (x, y)))
}

/// A colour gradient.
pub(super) fn png(text: &str) -> Vec<u8> {
    let mut lines = Vec::new();
    for (x, y) in pixels() {
        // Each line starts with its filter.
        lines.extend((x == 0).then_some(0));
        lines.extend([x * 8, y * 8, 160]);
    }
    let check = adler2::adler32_slice(&lines).to_be_bytes();
    let chunks = [
        [&b"IHDR"[..], &[0, 0, 0, SIDE, 0, 0, 0, SIDE, 8, 2, 0, 0, 0]].concat(),
        [b"tEXtComment\0", text.as_bytes()].concat(),
        [b"IDAT\x78\x01", &stored_blocks(&lines)[..], &check].concat(),
        b"IEND".to_vec(),
    ];
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for chunk in chunks {
        file.extend((chunk.len() as u32 - 4).to_be_bytes());
        file.extend(&chunk);
        file.extend(crc32fast::hash(&chunk).to_be_bytes());
    }
    file
}

/// Plain grey: each Huffman table has one code of one bit, for "no change" and "end of block".
pub(super) fn jpeg(text: &str) -> Vec<u8> {
    let huffman = |class: u8| [&[class, 1][..], &[0; 16]].concat();
    let segments = [
        (0xe0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0".to_vec()),
        (0xfe, text.bytes().take(MAX_COMMENT).collect()),
        (0xdb, [&[0][..], &[1; 64]].concat()),
        (0xc0, vec![8, 0, SIDE, 0, SIDE, 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0]),
        (0xc4, huffman(0x00)),
        (0xc4, huffman(0x10)),
        (0xda, vec![3, 1, 0, 2, 0, 3, 0, 0, 63, 0]),
    ];
    let mut file = vec![0xff, 0xd8];
    for (marker, data) in segments {
        file.extend([0xff, marker]);
        file.extend((data.len() as u16 + 2).to_be_bytes());
        file.extend(data);
    }
    let blocks = usize::from(SIDE / 8).pow(2) * 3;
    file.resize(file.len() + blocks * 2 / 8, 0);
    file.extend([0xff, 0xd9]);
    file
}

/// A grey gradient. With 128 colours and a reset on every line, each LZW code is one byte.
pub(super) fn gif(text: &str) -> Vec<u8> {
    const RESET: u8 = 128;
    let blocks = |data: &[u8]| -> Vec<u8> {
        let blocks = data.chunks(255).flat_map(|it| [&[it.len() as u8], it].concat());
        blocks.chain([0]).collect()
    };
    let codes =
        pixels().flat_map(|(x, y)| (x == 0).then_some(RESET).into_iter().chain([x + y * 3]));
    let codes: Vec<u8> = codes.chain([RESET + 1]).collect();
    let palette: Vec<u8> = (0..128).flat_map(|shade| [shade * 2; 3]).collect();
    let parts: [&[u8]; 8] = [
        b"GIF89a",
        &[SIDE, 0, SIDE, 0, 0xf6, 0, 0],
        &palette,
        &[0x21, 0xfe],
        &blocks(text.as_bytes()),
        &[0x2c, 0, 0, 0, 0, SIDE, 0, SIDE, 0, 0, 7],
        &blocks(&codes),
        b";",
    ];
    parts.concat()
}

/// A quarter of a second of a square wave, in 16-bit mono.
pub(super) fn wav(text: &str) -> Vec<u8> {
    let chunk = |name: &[u8], data: &[u8]| {
        [name, &(data.len() as u32).to_le_bytes(), data, &[0][..data.len() % 2]].concat()
    };
    let rates = [SAMPLE_RATE, SAMPLE_RATE * 2].map(u32::to_le_bytes).concat();
    let level = |n: u32| if n % 20 < 10 { 2000_i16 } else { -2000 };
    let sound: Vec<u8> = (0..SAMPLE_RATE / 4).flat_map(|n| level(n).to_le_bytes()).collect();
    let comment = chunk(b"ICMT", &[text.as_bytes(), &[0]].concat());
    let parts = [
        b"WAVE".to_vec(),
        chunk(b"fmt ", &[&[1, 0, 1, 0], &rates[..], &[2, 0, 16, 0]].concat()),
        chunk(b"data", &sound),
        chunk(b"LIST", &[b"INFO", &comment[..]].concat()),
    ];
    chunk(b"RIFF", &parts.concat())
}

/// Half a second of silence at 32 kbit/s and 32 kHz, after an ID3v2.4 title.
pub(super) fn mp3(text: &str) -> Vec<u8> {
    let size = |data: &[u8]| [21, 14, 7, 0].map(|shift| (data.len() >> shift) as u8 & 0x7f);
    let title = [&[3], text.as_bytes()].concat();
    let tag = [&b"TIT2"[..], &size(&title), &[0, 0], &title].concat();
    let frame = [&[0xff, 0xfb, 0x18, 0xc0][..], &[0; 140]].concat();
    [&b"ID3\x04\0\0"[..], &size(&tag), &tag, &frame.repeat(14)].concat()
}
