"""Passes the instruction as text, as an index in a vocabulary, or as tokens."""

import json
from typing import Any

import numpy as np

from foldex_ros.config.manifest import InstructionInput
from foldex_ros.config.policy_files import PolicyFiles
from foldex_ros.config.reading import suggest
from foldex_ros.errors import require


class Wording:
    def __init__(self, files: PolicyFiles, spec: InstructionInput) -> None:
        self._files, self._spec = files, spec
        if spec.tokenizer:
            require("tokenizers", "tokenizer", f"{files.path} names a tokenizer")
            from tokenizers import Tokenizer

            path = files.beside(spec.tokenizer.file)
            try:
                whole = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
                loaded: Any = Tokenizer.from_str(json.dumps(whole))
            except Exception as error:  # It raises nothing narrower.
                cause, remedy = f"cannot read {path} ({error})", "Name a tokenizer.json."
                raise files.error("instruction.tokenizer.file", cause, remedy) from None
            # Only a compiled one encodes since 1.0, but transformers still needs an older release.
            self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded

    def inputs(self, text: str) -> dict[str, Any]:
        spec, tokens = self._spec, self._spec.tokenizer
        if spec.vocabulary:
            if text not in spec.vocabulary:
                remedy = suggest(text[:200], spec.vocabulary)
                raise self._files.error("instruction.vocabulary", f"it lacks {text!r:.200}", remedy)
            return {spec.input: np.array(spec.vocabulary.index(text), np.int64)}
        if not tokens:
            return {spec.input: text}
        ids = list(self._tokenizer.encode(text + tokens.suffix).ids)
        if len(ids) > tokens.length:
            cause = f"the instruction takes {len(ids)} tokens"
            raise self._files.error(
                "instruction.tokenizer.length", cause, "Shorten the instruction."
            )
        inputs = {
            spec.input: np.array(ids + [tokens.pad_id] * (tokens.length - len(ids)), np.int64)
        }
        if tokens.mask_input:
            inputs[tokens.mask_input] = (np.arange(tokens.length) < len(ids)).astype(np.int64)
        return inputs
