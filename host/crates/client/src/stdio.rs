//! One message a line, over a pair of pipes.

use std::{sync::Arc, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use crate::{Reader, Writer, inbox::Inbox, limits};

const QUEUED_LINES: usize = 64;
/// Answers echo a server's ids and defaults, so a server could make them as large as it likes.
const ANSWER_BYTES: usize = 64 << 10;
/// How long a server that closed its input has to finish its output.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub struct Pipes {
    lines: mpsc::Sender<Vec<u8>>,
    hang_up: DropGuard,
    _reader: AbortOnDropHandle<()>,
}

impl Pipes {
    pub fn open(stdin: Writer, stdout: Reader, inbox: &Arc<Inbox>) -> Self {
        let (lines, queue) = mpsc::channel(QUEUED_LINES);
        let hang_up = CancellationToken::new();
        tokio::spawn(write(stdin, queue, hang_up.clone(), inbox.clone()));
        let reader = tokio::spawn(read(stdout, lines.clone(), inbox.clone()));
        Self { lines, hang_up: hang_up.drop_guard(), _reader: AbortOnDropHandle::new(reader) }
    }

    /// A failure shows as the inbox closing.
    pub async fn send(&self, frame: Vec<u8>) {
        let _ = self.lines.send(frame).await;
    }

    /// Closes the server's input. Its output is still read.
    pub fn close(&self) {
        self.hang_up.token().cancel();
    }
}

/// A task of its own, so that a server that never reads blocks nobody and no line is cut short.
async fn write(
    mut stdin: Writer,
    mut queue: mpsc::Receiver<Vec<u8>>,
    hang_up: CancellationToken,
    inbox: Arc<Inbox>,
) {
    let forward = async {
        while let Some(mut line) = queue.recv().await {
            if !line.ends_with(b"\n") {
                line.push(b'\n');
            }
            if stdin.write_all(&line).await.is_err() || stdin.flush().await.is_err() {
                tokio::time::sleep(LAST_WORDS).await;
                return inbox.close("it closed its standard input");
            }
        }
    };
    hang_up.run_until_cancelled(forward).await;
    let _ = tokio::time::timeout(LAST_WORDS, stdin.shutdown()).await;
}

async fn read(stdout: Reader, lines: mpsc::Sender<Vec<u8>>, inbox: Arc<Inbox>) {
    let mut stdout = BufReader::with_capacity(64 << 10, stdout);
    let why = loop {
        let mut line = Vec::new();
        let mut bounded = (&mut stdout).take(limits::FRAME_BYTES as u64 + 1);
        let answers = match bounded.read_until(b'\n', &mut line).await {
            Ok(0) => break "it closed its standard output".into(),
            Ok(length) if length > limits::FRAME_BYTES => break inbox.oversized(),
            Ok(_) => inbox.deliver(&line),
            Err(error) => break format!("its standard output failed: {error}"),
        };
        match answers {
            Ok(answers) => {
                let texts = answers.iter().map(|answer| answer.to_string().into_bytes());
                // Waiting for room could deadlock with a server that asks without reading.
                texts
                    .filter(|text| text.len() <= ANSWER_BYTES)
                    .for_each(|text| drop(lines.try_send(text)));
            }
            Err(why) => break why,
        }
        // Buffered lines are always ready, so a flood would otherwise keep the thread.
        tokio::task::consume_budget().await;
    };
    inbox.close(&why);
}
