//! Writes the function that stands between a module and one WASI call. It copies what the
//! pointers lead to into slots of the adapter's memory, and the results back.

use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, ValType};

use self::Argument::*;

/// Longer reads and writes come back short, as WASI allows, and no path may be this long.
const SLOT_BYTES: i32 = 128 << 10;
/// The adapter takes the address 0 for no address.
const FIRST_SLOT: i32 = 1024;
/// Room for three slots. The adapter adds its own pages after them.
pub const PAGES: u64 = 7;
const IOVEC_BYTES: i32 = 8;
const SUBSCRIPTION_BYTES: i32 = 48;
const EVENT_BYTES: i32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    Value,
    /// A pointer to a result of this size.
    Out(i32),
    /// A pointer and a length, which the call reads.
    Text,
    /// The same, which the call writes.
    Buffer,
    /// The same, which must be filled whole.
    Random,
    /// A list of buffers to write from, and its length.
    Gather,
    /// The same to read into. The result in the next slot is the number of bytes.
    Scatter,
    /// Subscriptions, room for as many events, and their number.
    Poll,
    /// Room for pointers, and room for the C strings that they lead to.
    Strings,
}

pub type Shape = &'static [Argument];

/// `None` for a call that takes no pointer.
pub fn shape_of(name: &str) -> Option<Shape> {
    Some(match name {
        "args_get" | "environ_get" => &[Strings],
        "args_sizes_get" | "environ_sizes_get" => &[Out(4), Out(4)],
        "clock_res_get" | "fd_prestat_get" | "fd_tell" => &[Value, Out(8)],
        "clock_time_get" => &[Value, Value, Out(8)],
        "fd_fdstat_get" => &[Value, Out(24)],
        "fd_filestat_get" => &[Value, Out(64)],
        "fd_pread" => &[Value, Scatter, Value, Out(4)],
        "fd_prestat_dir_name" => &[Value, Buffer],
        "fd_pwrite" => &[Value, Gather, Value, Out(4)],
        "fd_read" => &[Value, Scatter, Out(4)],
        "fd_readdir" => &[Value, Buffer, Value, Out(4)],
        "fd_seek" => &[Value, Value, Value, Out(8)],
        "fd_write" => &[Value, Gather, Out(4)],
        "path_create_directory" | "path_remove_directory" | "path_unlink_file" => &[Value, Text],
        "path_filestat_get" => &[Value, Value, Text, Out(64)],
        "path_filestat_set_times" => &[Value, Value, Text, Value, Value, Value],
        "path_link" => &[Value, Value, Text, Value, Text],
        "path_open" => &[Value, Value, Text, Value, Value, Value, Value, Out(4)],
        "path_readlink" => &[Value, Text, Buffer, Out(4)],
        "path_rename" => &[Value, Text, Value, Text],
        "path_symlink" => &[Text, Value, Text],
        "poll_oneoff" => &[Poll, Out(4)],
        "random_get" => &[Random],
        _ => return None,
    })
}

impl Argument {
    /// How many parameters and slots it takes.
    fn size(self) -> (u32, i32) {
        match self {
            Value => (1, 0),
            Out(_) => (1, 1),
            Text | Buffer | Random | Gather | Scatter => (2, 1),
            Poll => (3, 2),
            Strings => (2, 3),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Memories {
    pub guest: u32,
    pub adapter: u32,
}

/// The body of the function `own`, which wraps the function `import`.
pub fn write(shape: Shape, import: u32, own: u32, memories: Memories) -> Function {
    let (mut parameter, mut slot) = (0, FIRST_SLOT);
    let mut places = Vec::new();
    for argument in shape {
        places.push((*argument, parameter, slot));
        let (parameters, slots) = argument.size();
        (parameter, slot) = (parameter + parameters, slot + slots * SLOT_BYTES);
    }
    let mut function = Function::new([(3, ValType::I32)]);
    let (errno, start, length) = (parameter, parameter + 1, parameter + 2);
    let mut writer = Writer { code: function.instructions(), memories, own, start, length };
    // Each leaves its arguments for the call on the stack.
    places.iter().for_each(|(argument, at, slot)| writer.pass(*argument, *at, *slot));
    writer
        .code
        .call(import)
        .local_tee(errno)
        .if_(BlockType::Empty)
        .local_get(errno)
        .return_()
        .end();
    places.iter().for_each(|(argument, at, slot)| writer.collect(*argument, *at, *slot));
    writer.code.i32_const(0).end();
    function
}

/// In its methods, `at` is the argument's first parameter.
struct Writer<'a> {
    code: InstructionSink<'a>,
    memories: Memories,
    own: u32,
    /// Two spare locals.
    start: u32,
    length: u32,
}

impl Writer<'_> {
    fn pass(&mut self, argument: Argument, at: u32, slot: i32) {
        let Memories { guest, adapter } = self.memories;
        let (start, length) = (self.start, self.length);
        match argument {
            Value => _ = self.code.local_get(at),
            Out(_) => _ = self.code.i32_const(slot),
            Text | Buffer | Random => {
                self.code.local_get(at + 1).local_set(length);
                self.clamp(at + 1, SLOT_BYTES);
                self.code.i32_const(slot).local_get(at).local_get(at + 1);
                self.code.memory_copy(adapter, guest).i32_const(slot).local_get(at + 1);
            }
            Gather | Scatter => {
                self.find_first_buffer(at);
                self.clamp(length, SLOT_BYTES - IOVEC_BYTES);
                let data = slot + IOVEC_BYTES;
                self.code.i32_const(slot).i32_const(data).i32_store(word(adapter, 0));
                self.code.i32_const(slot).local_get(length).i32_store(word(adapter, 4));
                if argument == Gather {
                    self.code.i32_const(data).local_get(start).local_get(length);
                    self.code.memory_copy(adapter, guest);
                }
                self.code.i32_const(slot).i32_const(1);
            }
            Poll => {
                self.clamp(at + 2, SLOT_BYTES / SUBSCRIPTION_BYTES);
                self.code.i32_const(slot).local_get(at);
                self.code.local_get(at + 2).i32_const(SUBSCRIPTION_BYTES).i32_mul();
                self.code.memory_copy(adapter, guest);
                self.code.i32_const(slot).i32_const(slot + SLOT_BYTES).local_get(at + 2);
            }
            Strings => {
                // So that a null pointer ends the list.
                self.code.i32_const(slot).i32_const(0).i32_const(SLOT_BYTES).memory_fill(adapter);
                self.code.i32_const(slot).i32_const(slot + SLOT_BYTES);
            }
        }
    }

    fn collect(&mut self, argument: Argument, at: u32, slot: i32) {
        let Memories { guest, adapter } = self.memories;
        let code = &mut self.code;
        match argument {
            Value | Text | Gather => return,
            Strings => return self.collect_strings(at, slot),
            Out(bytes) => code.local_get(at).i32_const(slot).i32_const(bytes),
            Buffer | Random => code.local_get(at).i32_const(slot).local_get(at + 1),
            Scatter => {
                code.local_get(self.start).i32_const(slot + IOVEC_BYTES);
                code.i32_const(slot + SLOT_BYTES).i32_load(word(adapter, 0))
            }
            Poll => {
                code.local_get(at + 1).i32_const(slot + SLOT_BYTES);
                code.local_get(at + 2).i32_const(EVENT_BYTES).i32_mul()
            }
        }
        .memory_copy(guest, adapter);
        if argument == Random {
            code.local_get(self.length).i32_const(SLOT_BYTES).i32_gt_u().if_(BlockType::Empty);
            code.local_get(at).i32_const(SLOT_BYTES).i32_add();
            code.local_get(self.length).i32_const(SLOT_BYTES).i32_sub();
            code.call(self.own).return_().end();
        }
    }

    /// Copies each string, and points the guest's list at the copy.
    fn collect_strings(&mut self, at: u32, slot: i32) {
        let Memories { guest, adapter } = self.memories;
        let (list, text, entry, letter) = (at, at + 1, self.start, self.length);
        self.code.i32_const(slot).local_set(entry);
        self.code.block(BlockType::Empty).loop_(BlockType::Empty);
        self.code.local_get(entry).i32_load(word(adapter, 0)).local_tee(letter).i32_eqz().br_if(1);
        self.code.local_get(list).local_get(text).i32_store(word(guest, 0));

        self.code.loop_(BlockType::Empty);
        self.code.local_get(text).local_get(letter).i32_const(1).memory_copy(guest, adapter);
        self.code.local_get(letter).i32_load8_u(word(adapter, 0));
        self.advance(text, 1);
        self.advance(letter, 1);
        self.code.br_if(0).end();

        self.advance(list, 4);
        self.advance(entry, 4);
        self.code.br(0).end().end();
    }

    /// Sets `start` and `length` to the first buffer of a list that is not empty.
    fn find_first_buffer(&mut self, at: u32) {
        let (list, count, guest) = (at, at + 1, self.memories.guest);
        self.code.block(BlockType::Empty).loop_(BlockType::Empty);
        self.code.local_get(count).i32_eqz().br_if(1);
        self.code.local_get(list).i32_load(word(guest, 0)).local_set(self.start);
        self.code.local_get(list).i32_load(word(guest, 4)).local_tee(self.length).br_if(1);
        self.advance(list, IOVEC_BYTES);
        self.advance(count, -1);
        self.code.br(0).end().end();
    }

    fn clamp(&mut self, local: u32, most: i32) {
        self.code.local_get(local).i32_const(most);
        self.code.local_get(local).i32_const(most).i32_lt_u().select().local_set(local);
    }

    fn advance(&mut self, local: u32, step: i32) {
        self.code.local_get(local).i32_const(step).i32_add().local_set(local);
    }
}

fn word(memory_index: u32, offset: u64) -> MemArg {
    MemArg { offset, align: 0, memory_index }
}
