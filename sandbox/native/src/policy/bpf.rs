//! Compiles verdicts into a classic BPF program for seccomp.

const LOAD: u16 = 0x20;
const JUMP_IF_EQUAL: u16 = 0x15;
const JUMP_IF_ABOVE: u16 = 0x25;
const JUMP_IF_ANY_BIT: u16 = 0x45;
const RETURN: u16 = 0x06;
const NUMBER_AT: u32 = 0;
const ARCH_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

/// A test of an argument's low 32 bits, which is all that the kernel reads of an `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    OneOf(&'static [u32]),
    NoneOf(&'static [u32]),
    Has(u32),
    Lacks(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    action: u32,
    condition: Option<(u32, Test)>,
}

/// An operation, how far to jump if its test holds and if not, and a constant.
struct Instruction(u16, u8, u8, u32);

impl Verdict {
    pub const ALLOW: Self = Self { action: 0x7fff_0000, condition: None };
    pub const TRACE: Self = Self { action: 0x7ff0_0000, condition: None };
    pub const NOTIFY: Self = Self { action: 0x7fc0_0000, condition: None };

    pub fn fail(error: u16) -> Self {
        Self { action: 0x0005_0000 | u32::from(error), condition: None }
    }

    /// Allows the call unless the argument passes the test.
    pub fn only_if(self, argument: u32, test: Test) -> Self {
        Self { condition: Some((argument, test)), ..self }
    }

    fn instructions(self) -> Vec<Instruction> {
        let give = |action| Instruction(RETURN, 0, 0, action);
        let Some((argument, test)) = self.condition else { return vec![give(self.action)] };
        let (jump, values) = match &test {
            Test::OneOf(values) | Test::NoneOf(values) => (JUMP_IF_EQUAL, *values),
            Test::Has(bit) | Test::Lacks(bit) => (JUMP_IF_ANY_BIT, std::slice::from_ref(bit)),
        };
        let mut code = vec![Instruction(LOAD, 0, 0, ARGUMENTS_AT + 8 * argument)];
        for (index, value) in values.iter().enumerate() {
            code.push(Instruction(jump, (values.len() - index) as u8, 0, *value));
        }
        code.extend(match test {
            Test::OneOf(_) | Test::Has(_) => [give(Self::ALLOW.action), give(self.action)],
            Test::NoneOf(_) | Test::Lacks(_) => [give(self.action), give(Self::ALLOW.action)],
        });
        code
    }
}

/// A later verdict for a call replaces an earlier one.
pub fn compile(arch: u32, verdicts: &[(u32, Verdict)], default: Verdict) -> Vec<u8> {
    let highest = verdicts.iter().map(|(number, _)| *number).max().unwrap_or(0);
    let mut table = vec![default; highest as usize + 1];
    for (number, verdict) in verdicts {
        table[*number as usize] = *verdict;
    }
    let mut code = vec![Instruction(LOAD, 0, 0, ARCH_AT), Instruction(JUMP_IF_EQUAL, 1, 0, arch)];
    code.extend(default.instructions());
    code.push(Instruction(LOAD, 0, 0, NUMBER_AT));
    let mut next = 0;
    for run in table.chunk_by(PartialEq::eq) {
        next += run.len() as u32;
        let body = run[0].instructions();
        code.push(Instruction(JUMP_IF_ABOVE, body.len() as u8, 0, next - 1));
        code.extend(body);
    }
    code.extend(default.instructions());
    let encode = |Instruction(operation, yes, no, constant)| {
        operation.to_le_bytes().into_iter().chain([yes, no]).chain(constant.to_le_bytes())
    };
    code.into_iter().flat_map(encode).collect()
}

/// What the kernel would answer.
#[cfg(test)]
pub fn run(program: &[u8], arch: u32, number: u32, arguments: [u32; 6]) -> u32 {
    let (mut at, mut value) = (0, 0);
    loop {
        let [a, b, yes, no, constant @ ..] = program.as_chunks::<8>().0[at];
        let constant = u32::from_le_bytes(constant);
        let jump = |holds| usize::from(if holds { yes } else { no });
        at += 1;
        match (u16::from_le_bytes([a, b]), constant) {
            (LOAD, NUMBER_AT) => value = number,
            (LOAD, ARCH_AT) => value = arch,
            (LOAD, _) => value = arguments[(constant - ARGUMENTS_AT) as usize / 8],
            (JUMP_IF_EQUAL, _) => at += jump(value == constant),
            (JUMP_IF_ABOVE, _) => at += jump(value > constant),
            (JUMP_IF_ANY_BIT, _) => at += jump(value & constant != 0),
            _ => return constant,
        }
    }
}
