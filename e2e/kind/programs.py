"""Running Docker, kind and the other programs that these tests drive."""

import subprocess


class ProgramError(Exception):
    """A program has failed. The message ends with what it printed."""


def run(*words, seconds=900, **options):
    """The program's standard output."""
    words = [str(word) for word in words]
    done = subprocess.run(words, capture_output=True, text=True, timeout=seconds, **options)
    if done.returncode:
        raise ProgramError(f"{' '.join(words)} ended with {done.returncode}:\n{(done.stdout + done.stderr)[-6000:]}")
    return done.stdout


def docker(*words, **options):
    return run("docker", *words, **options)
