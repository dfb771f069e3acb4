"""The cycles that a block of AArch64 code takes, by a model of the core. Caches are left out."""

import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

# A block's instructions, as text.
Code = Sequence[str]

FEATURES = "-mattr=+v8.6a,+fullfp16,+fp16fml,+dotprod,+i8mm"
VECTOR_REGISTER = re.compile(r"\b[vqdshb]\d+\b")
BRANCH = re.compile(r"(b|bl|br|blr|ret|svc|b\.\w+|[ct]bn?z)\b")


def disassemble(words: Iterable[int]) -> dict[int, str]:
    """What cannot be read counts as a nop."""
    unique = sorted(set(words))
    text = "".join(" ".join(map(hex, word.to_bytes(4, "little"))) + "\n" for word in unique)
    command = ["llvm-mc-19", "-triple=aarch64", FEATURES, "--disassemble", "--show-encoding"]
    listing = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    known = dict.fromkeys(unique, "nop")
    for code, encoding in re.findall(r"^\t(.*?)\s*//.*encoding: \[(.*)\]", listing.stdout, re.M):
        word = int.from_bytes(bytes(int(byte, 16) for byte in encoding.split(",")), "little")
        known[word] = " ".join(code.split())
    return known


def loaded_halves(instruction: str) -> list[int]:
    """For each register of a vector load, how many times it reads 64 bits or less."""
    mnemonic, operands = instruction.split(" ", 1)
    registers = re.findall(r"\b([vqdshb])\d+(\.\w+)?", operands.split("[")[0])
    whole = (".16b", ".8h", ".4s", ".2d")
    replicates = re.fullmatch(r"ld\dr", mnemonic)
    return [
        2 if kind == "q" or (form in whole and not replicates) else 1 for kind, form in registers
    ]


def issue_slots(code: Code, half_loads_are_free: bool) -> float:
    """Two instructions issue in a cycle, of which one may be a vector's and one a load or a store.
    A 128-bit load holds up the vector unit for two cycles. Other stalls are left out."""
    vector = memory = half_loads = inserts = 0
    for instruction in code:
        is_vector = bool(VECTOR_REGISTER.search(instruction))
        if instruction.startswith("ld") and is_vector:
            halves = loaded_halves(instruction)
            memory += sum(halves)
            vector += 2 * halves.count(2)
            half_loads += halves.count(1)
        elif re.match(r"(mov|ins|fmov) v\d+\.d\[1\], x", instruction):
            inserts += 1
        elif instruction.startswith("st") and is_vector:
            registers = len(VECTOR_REGISTER.findall(instruction))
            memory += registers
            vector += registers
        else:
            memory += instruction.startswith(("ld", "st", "prfm"))
            vector += is_vector
    vector += 0 if half_loads_are_free else max(half_loads, inserts)
    return max(vector, memory, len(code) / 2)


def by_llvm_mca(blocks: Sequence[Code], cpu: str) -> list[float]:
    """Each block as if it were a loop. A branch becomes a nop, since it has no target here."""
    rounds = 20
    text = "".join(
        "# LLVM-MCA-BEGIN\n"
        + "".join(("nop" if BRANCH.match(line) else line) + "\n" for line in code)
        + "nop\n" * all(line.startswith(("mrs", "msr")) for line in code)
        + "# LLVM-MCA-END\n"
        for code in blocks
    )
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={cpu}", FEATURES, f"-iterations={rounds}"]
    command += ["--all-views=false", "--summary-view", "--skip-unsupported-instructions=any"]
    report = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return [int(total) / rounds for total in re.findall(r"^Total Cycles:\s+(\d+)", report, re.M)]


@dataclass(frozen=True)
class Core:
    part: int  # of its MIDR
    emulated: str  # a processor of QEMU's with the same instructions
    cache_kib: tuple[int, int]
    cycles: Callable[[Sequence[Code]], list[float]]


# llvm-mca's in-order models are unfit: they rate XNNPACK's kernel for the A55 three times slower
# than plain compiled code.
CORES = {
    "a53": Core(0xD03, "cortex-a53", (32, 512), lambda all: [issue_slots(b, False) for b in all]),
    "a55": Core(0xD05, "cortex-a76", (32, 128), lambda all: [issue_slots(b, True) for b in all]),
    "a76": Core(0xD0B, "cortex-a76", (64, 512), lambda all: by_llvm_mca(all, "neoverse-n1")),
}
