"""keras: what earlier releases of Keras 3 compute differently. Each family is written only under its own release."""

from keras_kit import family, keras, main


def under(release, form):
    return family(only=[form]) if keras.__version__ == release else lambda build: build


def merged_masks(b, L):
    ids = b.tokens(6, 9)
    masked, other, plain = (L.Embedding(9, 2, mask_zero=masks)(ids) for masks in (True, True, False))
    merged = [L.Add()([masked, plain]), L.Add()([masked, other]), L.Multiply()([masked, plain])]
    if keras.__version__ == "3.3.3":  # Keras itself fails on these in other forms, and in 3.4.
        merged += [L.Concatenate()([masked, other]), L.Attention()([masked, other], use_causal_mask=True)]
    return [L.Concatenate()([L.GlobalAveragePooling1D()(x) for x in merged])]


@under("3.3.3", "k3json")
def release_3_3_merges(b, L):
    """Merging layers and Attention pass no mask on, in a JSON that does not name its release."""
    return merged_masks(b, L)


@under("3.4.1", "k3zip")
def release_3_4_merges(b, L):
    """The first release in which merging layers unite masks."""
    return merged_masks(b, L)


@under("3.13.2", "k3json")
def release_3_13_stack(b, L):
    """A recurrent layer passes its mask on, in a JSON that does not name its release."""
    b.tokens(6, 9)
    return b.sequential(L.Embedding(9, 2, mask_zero=True), L.GRU(3, return_sequences=True), L.GRU(2))


if __name__ == "__main__":
    main()
