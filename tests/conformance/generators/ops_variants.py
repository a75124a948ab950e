"""ops: the less usual attributes and types of the sparse, signal, picture and matrix ops. Run with TensorFlow 2."""

from common import graph_case, main, np, tf, v1

ops = tf.raw_ops


@graph_case
def sparse_embedding(g):
    """What a feature column does to a sparse tensor: SparseReshape, SparseFillEmptyRows, and a product."""
    places = g.distinct(6, 0, 23)
    indices = g.given("indices", np.int64([np.unravel_index(place, (2, 3, 4)) for place in places]))
    indices, shape = ops.SparseReshape(input_indices=indices, input_shape=np.int64([2, 3, 4]), new_shape=[-1, 3])
    values = g.input([6], "values")
    g.fetch(
        indices, shape, *ops.SparseFillEmptyRows(indices=indices, values=values, dense_shape=shape, default_value=9.0)
    )
    sparse = dict(a_indices=indices, a_values=values, a_shape=shape)
    g.out(
        product=ops.SparseTensorDenseMatMul(**sparse, b=g.normal([3, 5])),
        adjoint=ops.SparseTensorDenseMatMul(**sparse, b=g.normal([5, 8]), adjoint_a=True, adjoint_b=True),
    )


@graph_case
def segment_variants(g):
    """Segments with a given count, ids of rank 2, integer means, and the weighted and binary forms of DenseBincount."""
    ids = g.given("ids", np.int64([0, 0, 2, 2, 2, 3]))
    bag = dict(data=g.input([4, 3]), indices=g.ints([6], 0, 3), segment_ids=ids, num_segments=6)
    grid, weights = g.whole([3, 7], 0, 5, "grid"), g.input([3, 7], "weights")
    g.out(
        sum=ops.SparseSegmentSumWithNumSegments(**bag),
        mean=ops.SparseSegmentMeanWithNumSegments(**bag),
        root=ops.SparseSegmentSqrtNWithNumSegments(**bag),
        integer_mean=ops.SegmentMean(data=g.whole([6, 2], -20, 20, "numbers"), segment_ids=ids),
        grid=ops.UnsortedSegmentSum(data=g.input([3, 7, 2], "cells"), segment_ids=grid, num_segments=6),
        weighted=ops.DenseBincount(input=grid, size=4, weights=weights),
        binary=ops.DenseBincount(input=grid[0], size=8, weights=np.int64([]), binary_output=True),
        flat=ops.Bincount(arr=grid, size=4, weights=weights),
    )


@graph_case
def unique_variants(g):
    """Unique slices along an axis, unique strings, and Bucketize of integers."""
    x = g.whole([2, (9, 12), 1], 0, 1)
    words = g.given("words", np.array([g.pick(b"", b"a", b"ab", b"b") for _ in range(9)]))
    g.fetch(
        *ops.UniqueWithCountsV2(x=x, axis=[1]), *ops.UniqueV2(x=x[0, :, 0], axis=np.int32([])), ops.Unique(x=words).idx
    )
    g.out(missing=ops.ListDiff(x=words, y=[b"a"]).idx, buckets=ops.Bucketize(input=x - 1, boundaries=[-0.5, 0.5]))


@graph_case
def ctc_beam_search(g):
    """CTCBeamSearchDecoder with a wide and a narrow beam, and the greedy decoder with its blank first."""
    given = dict(inputs=g.input([(9, 12), 3, 5], "logits", 2), sequence_length=g.given("lengths", np.int32([9, 4, 7])))
    for width, merge in ((100, False), (3, True)):
        indices, values, shapes, odds = ops.CTCBeamSearchDecoder(
            **given, beam_width=width, top_paths=2, merge_repeated=merge
        )
        g.fetch(*indices, *values, *shapes, odds)
    g.fetch(*ops.CTCGreedyDecoder(**given, blank_index=0))


@graph_case
def fft_variants(g):
    """Three-dimensional transforms that crop, a prime length, a length of one, and double precision."""
    x = g.input([(1, 2), 3, 6, 7])
    z = tf.complex(x, tf.sin(3 * x))
    wide = ops.RFFT(input=tf.cast(x, tf.float64), fft_length=[7], Tcomplex=tf.complex128)
    g.out(
        forth=ops.FFT3D(input=z),
        back=ops.IFFT2D(input=z),
        real=ops.RFFT3D(input=x, fft_length=[2, 5, 6]),
        real_back=ops.IRFFT3D(input=z, fft_length=[3, 4, 9]),
        single=ops.FFT(input=z[..., :1]),
        wide=wide,
        wide_back=ops.IRFFT(input=wide, fft_length=[6], Treal=tf.float64),
    )


@graph_case
def scale_and_translate(g):
    """ScaleAndTranslate with every kernel, shrinking one axis and growing the other, partly outside the picture."""
    given = dict(images=g.input(g.image(7, 11, 2)), size=[6, 9], scale=[0.57, 1.31], translation=[g.real(0, 1), -1.4])
    for kernel in ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"):
        g.out(**{kernel: [ops.ScaleAndTranslate(**given, kernel_type=kernel, antialias=on) for on in (False, True)]})


@graph_case
def window_variants(g):
    """Dilation2D, ExtractVolumePatches, and MaxPoolGradV2."""
    x = g.input(g.image(6, 9, 3))
    for padding in ("SAME", "VALID"):
        window = dict(strides=[1, 2, 1, 1], rates=[1, 1, 2, 1], padding=padding)
        g.fetch(ops.Dilation2D(input=x - 3, filter=g.normal([2, 3, 3]), **window))
    volume = g.input(g.image(3, 6, 2, rank=3), "volume")
    g.fetch(ops.ExtractVolumePatches(input=volume, ksizes=[1, 2, 3, 2, 1], strides=[1, 2, 1, 3, 1], padding="SAME"))
    window = dict(ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
    pooled = ops.MaxPoolV2(input=x, **window)
    g.fetch(ops.MaxPoolGradV2(orig_input=x, orig_output=pooled, grad=tf.sin(pooled), **window))


@graph_case
def matrix_diagonal_bands(g):
    """Bands of diagonals in each alignment, single diagonals off the main one, and the first versions of the ops."""
    x = g.input([(2, 1), *g.distinct(2, 4, 6)])
    for align in ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"):
        band = dict(k=(-2, 3), align=align)
        packed = tf.linalg.diag_part(x, padding_value=9, **band)
        rebuilt = tf.linalg.diag(packed, num_rows=x.shape[1], padding_value=7, **band)
        # TensorFlow's shape rule for a band refuses valid shapes, so it is not shown them.
        negated = v1.placeholder_with_default(-packed, None)
        g.out(**{align: [packed, rebuilt, tf.linalg.set_diag(x, negated, **band)]})
    vector, main_diagonal = x[0, 0], ops.MatrixDiagPart(input=x)
    g.out(
        above=tf.linalg.diag(vector, k=2),
        wide=tf.linalg.diag(vector, k=-1, num_cols=8),
        second_version=ops.MatrixDiagPartV2(input=x, k=[-1, 1], padding_value=0.0),
        first_version=[ops.MatrixDiag(diagonal=main_diagonal), ops.MatrixSetDiag(input=x, diagonal=-main_diagonal)],
        tensor=ops.Diag(diagonal=x[:, 0]),
        tensor_part=ops.DiagPart(input=g.input([2, 3, 2, 3], "square")),
        mask=tf.linalg.band_part(x > 0, g.given("below", np.int64(1), np.int64(-1)), np.int64(0)),
    )


if __name__ == "__main__":
    main(__doc__)
