"""What a model knows about its tokenizer's ids."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class VocabSpec:
    """The size of a vocabulary and its special ids, which are all that a model needs of it."""

    size: int
    bos_id: int = 1
    eos_id: int = 2
    line_break_id: int = 0
    #: The size of the extended vocabulary, whose ids come last and name an article's unknown words.
    extended: int = 0
    #: The id whose embedding a model uses for a word of the extended vocabulary.
    unknown_id: int = 0

    @property
    def known(self) -> int:
        """The number of ids that have an embedding, which is all but the extended vocabulary."""
        return self.size - self.extended
