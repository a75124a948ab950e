"""ops: seeded random numbers, special functions, decompositions, warps and more derivatives. Run with TensorFlow 2."""

import io

from common import case, graph_case, main, np, tf

from PIL import Image
from signatures import signature_runs

ops = tf.raw_ops


@graph_case
def stateless_random(g):
    """Each distribution and dtype from a seed, and from a key and a counter that is about to carry."""
    seed, wide = g.whole([2], -99, 99, "seed"), g.whole([2], -(2**40), 2**40, "wide", "int64")
    key, counter = ops.StatelessRandomGetKeyCounter(seed=wide)
    carrying = dict(key=key, counter=counter + np.uint64([2**64 - 2, 0]), alg=ops.StatelessRandomGetAlg())
    second = dict(zip(("key", "counter", "alg"), ops.StatelessRandomGetKeyCounterAlg(seed=seed)))
    for version, suffix, source in (("a", "", dict(seed=seed)), ("b", "V2", second), ("c", "V2", carrying)):
        for name in ("RandomUniform", "RandomNormal", "TruncatedNormal"):
            draw = getattr(ops, f"Stateless{name}{suffix}")
            g.out(
                **{name + version: [draw(shape=[3, 37], dtype=dtype, **source) for dtype in (tf.float32, tf.float64)]}
            )
        draw = getattr(ops, f"StatelessRandomUniformInt{suffix}")
        ranges = ((np.int32(-5), np.int32(90)), (np.int64(3), np.int64(2**45)))
        g.out(**{"ints" + version: [draw(shape=[11], minval=low, maxval=high, **source) for low, high in ranges]})
        draw = getattr(ops, f"StatelessRandomUniformFullInt{suffix}")
        g.out(**{"bits" + version: [draw(shape=[7], dtype=dtype, **source) for dtype in (tf.int32, tf.uint64)]})
    logits = tf.where(g.input([3, 9], "mask") > -0.5, g.input([3, 9], "logits"), -np.inf)
    g.out(
        half=tf.cast(ops.StatelessRandomUniform(shape=[9], seed=seed, dtype=tf.half), tf.float32),
        classes=ops.StatelessMultinomial(logits=logits, num_samples=7, seed=seed, output_dtype=tf.int32),
        shuffled=ops.StatelessShuffle(value=g.input([9, 2], "rows"), **second),
    )


@graph_case
def seeded_draws_go_on(g):
    """Multinomial, TruncatedNormal and RandomShuffle with seeds, each drawn thrice in a loop."""
    logits, rows = g.input([3, 6], "logits"), g.input([7], "rows")
    seeds = dict(seed=g.int(1, 999), seed2=g.int(1, 999))

    def draw(_):
        classes = ops.Multinomial(logits=logits, num_samples=5, **seeds)
        return (
            classes,
            ops.TruncatedNormal(shape=[9], dtype=tf.float32, **seeds),
            ops.RandomShuffle(value=rows, **seeds),
        )

    kinds = (tf.int64, tf.float32, tf.float32)
    g.out(drawn=tf.map_fn(draw, tf.range(3), fn_output_signature=kinds, parallel_iterations=1))
    g.out(once=draw(None))
    g.extra["stateful"] = True


@case
def random_generator(d, folder):
    """A tf.random.Generator, whose saved state moves on with each draw."""
    module = tf.Module()
    module.generator = tf.random.Generator.from_state([-300, 5, d.int(1, 999)], "philox")

    def serve(x):
        return dict(
            first=x + module.generator.normal([5]),
            second=module.generator.uniform([5]),
            state=module.generator.state + 0,
        )

    module.serve = tf.function(serve, [tf.TensorSpec([5])])
    tf.saved_model.save(module, str(folder / "saved_model"), module.serve)
    d.extra["stateful"] = True
    return signature_runs(d, folder, dict(x=[d.normal([5])]))


@graph_case
def special_functions(g):
    """The functions that TensorFlow Probability uses, with broadcasting."""
    a, x, share = (
        g.between([(3, 2), 1], 0.3, 6, "a"),
        g.between([(3, 2), 40], 0.2, 8, "x"),
        g.between([40], 0.01, 0.99, "share"),
    )
    names = [
        f"Bessel{kind}" for kind in ["I0", "I1", "I0e", "I1e", "K0", "K1", "K0e", "K1e", "J0", "J1", "Y0", "Y1"]
    ] + ["Digamma", "Expint"]
    g.out(**{name: getattr(ops, name)(x=x) for name in names})
    g.out(
        below_zero=[ops.Digamma(x=-0.1 - 0.8 * share), ops.BesselI1e(x=-x), ops.BesselJ0(x=-x)],
        inverses=[ops.Ndtri(x=share), ops.Erfinv(x=2 * share - 1), ops.Ndtri(x=tf.cast(share, tf.float64) * 1e-30)],
        gamma=[ops.Igamma(a=a, x=x), ops.Igammac(a=a, x=x), ops.IgammaGradA(a=a, x=x)],
        series=[ops.Polygamma(a=tf.round(a / 2), x=x + 1), ops.Zeta(x=a + 1, q=x + 1)],
        beta=[ops.Betainc(a=x[0], b=x[1], x=share), ops.Betainc(a=2.5, b=x[0], x=share)],
    )


@graph_case
def bessel_overflows(g):
    """In float32, I0 and I1 are infinite as soon as exp(|x|) is."""
    x = g.given("x", np.float32([80, 88.5, 89, 91, 95, -88.5, -90]))
    g.special = True
    g.out(even=ops.BesselI0(x=x), odd=ops.BesselI1(x=x))


@graph_case
def decompositions(g):
    """SVD, QR, symmetric eigenvalues and LU of tall, wide and square matrices. No result depends on a vector's sign."""
    tall, square = g.input([(2, 1), (20, 5), (18, 3)], "tall"), g.input([(2, 3), 5, 5], "square")
    for name, x in dict(tall=tall, wide=tf.linalg.matrix_transpose(tall)).items():
        values, u, v = tf.linalg.svd(x)
        _, full_u, full_v = tf.linalg.svd(x, full_matrices=True)
        whole = [tf.matmul(each, each, transpose_b=True) for each in (full_u, full_v)]
        g.out(
            **{
                f"svd_{name}": [
                    values,
                    tf.linalg.svd(x, compute_uv=False),
                    tf.matmul(u * values[:, None], v, transpose_b=True),
                    *whole,
                ]
            }
        )
        g.out(**{f"qr_{name}": [*tf.linalg.qr(x), *tf.linalg.qr(x, full_matrices=True)]})
    values, vectors = tf.linalg.eigh(square)
    g.out(
        eigen=[values, tf.linalg.eigvalsh(square), tf.matmul(vectors * values[:, None], vectors, transpose_b=True)],
        lu=[*tf.linalg.lu(square), tf.linalg.lu(tf.cast(square, tf.float64), tf.int64).p],
        inverse=tf.linalg.inv(square + 5 * tf.eye(5)),
    )
    g.out_flat(determinant=list(tf.linalg.slogdet(square)))


@graph_case
def large_matrices(g):
    """Matrices that are large enough for the blocked solvers, and for decompositions in float32."""
    x, b = g.input([66, 66], "x"), g.input([66, 3], "b")
    tame = x / 30 + tf.eye(66)
    values, u, v = tf.linalg.svd(x)
    eigenvalues, vectors = tf.linalg.eigh(x)
    g.out(
        triangular=[
            tf.linalg.triangular_solve(tame, b, lower, adjoint) for lower in (True, False) for adjoint in (True, False)
        ],
        solve=tf.linalg.solve(tame[::-1], b),
        cholesky=tf.linalg.cholesky(tame) @ b,
        determinant=tf.linalg.det(tame[::-1]),
        svd=[values, u @ (values[:, None] * tf.matmul(v, b, transpose_a=True))],
        eigen=[eigenvalues, vectors @ (eigenvalues[:, None] * tf.matmul(vectors, b, transpose_a=True))],
        qr=[factor @ b for factor in tf.linalg.qr(tame)],
    )


@graph_case
def row_of_a_suffix(g):
    """x[i:][k], with a start that is fed and may count from the end or lie before the first row."""
    x, start = g.input([6, 3]), g.given("start", *np.int32([0, 4, -2, -9]))
    g.out(first=x[start:][0], second=x[start:][1])


@graph_case
def dilation_ranks_and_bands(g):
    """Dilation2D with few and many channels, InTopK with ties and stray targets, and bands whose limits are fed."""
    for channels, strides, rates, padding in ((1, 1, 2, "SAME"), (9, 2, 1, "SAME"), (3, 3, 2, "VALID")):
        x, taps = g.input([2, 7, 12, channels], f"x{channels}"), g.input([2, 3, channels], f"taps{channels}")
        dilated = tf.nn.dilation2d(x, taps, [1, 1, strides, 1], padding, "NHWC", [1, 2, rates, 1])
        g.out(**{f"dilated_{channels}": dilated})
    scores = g.given("scores", np.float32([[1, 2, 2, 0]] * 5 + [[1, 2, 3, np.inf], [np.nan, 2, 1, 0]]))
    targets = g.given("targets", np.int32([0, 2, 3, -1, 4, 2, 1]))
    g.out(in_top=tf.stack([tf.math.in_top_k(targets, scores, k) for k in range(5)]))
    lower, upper = g.given("lower", *np.int32([-1, 0, 4])), g.given("upper", *np.int32([1, -1, 0]))
    g.out(band=tf.linalg.band_part(g.input([2, 4, 6], "matrices"), lower, upper))


@graph_case
def diagonals_from_data(g):
    """Bands whose k is fed, in each alignment."""
    x = g.input([(2, 1), (4, 5), (5, 3)])
    for name, k in dict(band=([-2, 1], [1, 2]), one=([1], [-2]), same=([-1, -1], [0, 0])).items():
        k = g.given(name, *np.int32(k))
        for align in ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"):
            part = ops.MatrixDiagPartV3(input=x, k=k, padding_value=9.0, align=align)
            whole = ops.MatrixDiagV3(diagonal=part, k=k, num_rows=-1, num_cols=-1, padding_value=7.0, align=align)
            g.out(**{name + align: [part, whole, ops.MatrixSetDiagV3(input=x, diagonal=part * 2, k=k, align=align)]})


@graph_case
def projective_transforms(g):
    """Each interpolation and fill mode, far beyond the image, with one transform and with one for each image."""
    images = g.input([2, (6, 7), (9, 5), 2], "images")
    base = np.float32([1, 0, -14, 0, 1, -9, 0, 0])
    transforms = g.made(
        [2], lambda _: base + g.normal([2, 8]) * np.float32([0.5, 0.5, 3, 0.5, 0.5, 3, 0.005, 0.005]), "transforms"
    )
    for method in ("NEAREST", "BILINEAR"):
        for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST"):
            options = dict(images=images, output_shape=[24, 30], interpolation=method, fill_mode=mode)
            second = ops.ImageProjectiveTransformV2(transforms=transforms[:1], **options)
            g.out(
                **{
                    method + mode: [
                        ops.ImageProjectiveTransformV3(transforms=transforms, fill_value=2.5, **options),
                        second,
                    ]
                }
            )
    levels = tf.cast(tf.abs(images) * 50, tf.uint8)
    g.out(
        levels=ops.ImageProjectiveTransformV3(
            images=levels, transforms=transforms, output_shape=[24, 30], fill_value=7.9, interpolation="NEAREST"
        )
    )


@graph_case
def layer_derivatives(g):
    """The derivatives by the input of pools, resizes, mirror padding, batch norm and LRN."""
    x, volume = g.input(g.image(channels=4)), g.input(g.image(4, 7, 2, rank=3), "volume")
    scale, offset, mean, variance = g.statistics(4)
    scale, offset = tf.constant(scale), tf.constant(offset)
    size = [g.int(3, 12), g.int(3, 12)]
    for name, y in dict(
        average=tf.nn.avg_pool2d(x, [3, 2], [2, 1], "SAME"),
        sparse_average=tf.nn.avg_pool2d(x, 2, 3, "VALID"),
        bilinear=ops.ResizeBilinear(images=x, size=size, half_pixel_centers=True),
        corners=ops.ResizeBilinear(images=x, size=size, align_corners=True),
        nearest=ops.ResizeNearestNeighbor(images=x, size=size, half_pixel_centers=True),
        legacy=ops.ResizeNearestNeighbor(images=x, size=size),
        reflect=tf.pad(x, [[0, 0], [2, 1], [0, 3], [1, 0]], "REFLECT"),
        symmetric=tf.pad(x, [[0, 0], [2, 1], [0, 3], [1, 0]], "SYMMETRIC"),
        lrn=tf.nn.lrn(x, 1, 1.5, 0.4, 0.75),
    ).items():
        g.out(**{name: tf.gradients(tf.sin(y), x)})
    ties = tf.round(volume * 2)
    for name, pool in dict(average3=tf.nn.avg_pool3d, max3=tf.nn.max_pool3d).items():
        g.out(**{name: tf.gradients(tf.sin(pool(ties, [2, 3, 2], [1, 2, 2], "SAME")), ties)})
    for op in (ops.FusedBatchNorm, ops.FusedBatchNormV2, ops.FusedBatchNormV3):
        for is_training in (False, True):
            y = op(
                x=x, scale=scale, offset=offset, mean=mean, variance=variance, epsilon=0.01, is_training=is_training
            )[0]
            g.out(**{f"{op.__name__}{is_training}": tf.gradients(tf.sin(y), [x, scale, offset])})


@graph_case
def classifier_losses(g):
    """Both outputs of the cross entropies, and InTopK with targets that are no class."""
    logits, targets = g.input([6, 4], "logits"), g.whole([6], 0, 3, "targets")
    g.out(
        dense=list(ops.SoftmaxCrossEntropyWithLogits(features=logits, labels=g.between([6, 4], 0, 0.5, "shares"))),
        sparse=list(ops.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=targets)),
        hits=ops.InTopKV2(predictions=logits, targets=targets + [0, 0, -9, 4, 0, 0], k=3),
    )


@graph_case
def ctc_loss(g):
    """The loss and its derivative with each way of treating repeats, and with labels that are too long."""
    logits = g.input([7, 3, 5], "logits")
    rows = [[0, 0, 2], [3], [1, 2, 2, 0]]
    labels = dict(
        inputs=logits,
        labels_indices=g.given(
            "indices", np.int64([[row, i] for row, own in enumerate(rows) for i in range(len(own))])
        ),
        labels_values=g.given("labels", np.int32(np.concatenate(rows))),
    )
    lengths = g.given("lengths", np.int32([7, 3, 6]))
    for collapse in (False, True):
        for merge in (False, True):
            options = dict(preprocess_collapse_repeated=collapse, ctc_merge_repeated=merge)
            g.out(**{f"loss_{collapse}_{merge}": list(ops.CTCLoss(**labels, sequence_length=lengths, **options))})
    g.out(skipped=list(ops.CTCLoss(**labels, sequence_length=lengths - 3, ignore_longer_outputs_than_inputs=True))[1])


@graph_case
def decode_gif(g):
    """Animations with transparent pixels and partial frames, and a still picture, by each op that takes GIF files."""
    frames = [Image.fromarray(g.ints([18, 17, 3], 0, 3, "uint8") * 80).quantize(64)]
    for corner in (2, 9):
        frames.append(frames[-1].copy())
        frames[-1].paste(5, (corner, corner, corner + 4, corner + 6))

    def encoded(kind, **options):
        file = io.BytesIO()
        frames[0].save(file, kind, **options)
        return np.array(file.getvalue())

    film = g.given("film", encoded("GIF", save_all=True, append_images=frames[1:], transparency=3))
    still, png = g.given("still", encoded("GIF")), g.given("png", encoded("PNG"))
    g.out(
        frames=[ops.DecodeGif(contents=file) for file in (film, still, png)],
        any=[ops.DecodeImage(contents=file) for file in (film, still, png)],
        first=ops.DecodeImage(contents=film, expand_animations=False, channels=3),
        wide=[ops.DecodeImage(contents=film, dtype=dtype) for dtype in (tf.uint16, tf.float32)],
        as_png=ops.DecodePng(contents=still),
    )


@graph_case
def multinomial_masked(g):
    """Rows with some logits that are not finite, and with none that is."""
    logits = np.float32([[-np.inf] * 4, [np.nan] * 4, [0, np.inf, 1, -np.inf], [-np.inf, 0.5, -np.inf, 0]])
    g.out(drawn=tf.random.stateless_categorical(g.given("logits", logits), 9, [1, 2]))


@graph_case
def projective_transforms_wide(g):
    """The nearest pixel of images that float32 cannot hold."""
    pixels = g.whole([2, (4, 5), (5, 3), 2], 2**24, 2**30, "pixels")
    options = dict(transforms=[[1.1, 0.3, -2, -0.2, 0.9, -1, 0, 0]], output_shape=[7, 8], interpolation="NEAREST")
    for mode in ("CONSTANT", "REFLECT"):
        for images in (pixels, tf.cast(pixels, tf.int64) ** 2, tf.cast(pixels, tf.float64) * 1e290):
            warped = ops.ImageProjectiveTransformV3(images=images, fill_value=-3.0, fill_mode=mode, **options)
            g.out(**{mode + images.dtype.name: warped})


@graph_case
def special_integrals(g):
    """Dawson's, Fresnel's and Spence's integrals in each of their ranges; Zeta and Polygamma at infinity."""
    edges = [0, 1, 0.5, 2, 6.5, 40000, 1e30, np.inf, -np.inf, np.nan]
    x = g.given("x", np.concatenate([edges, g.uniform([60], -9, 9), g.uniform([20], 0, 2)]).astype("float64"))
    g.special = True
    for op in (ops.Dawsn, ops.FresnelCos, ops.FresnelSin, ops.Spence):
        g.out(**{op.__name__: [op(x=x), op(x=x[10:]), op(x=tf.cast(x[10:], tf.float32))]})
    g.out(
        zeta=tf.math.zeta(np.float64([[0.5], [1], [2]]), x[1:8:6]),
        polygamma=tf.math.polygamma(np.float64([[0], [1], [2], [2.5]]), x[1:8:6]),
    )


@graph_case
def cumulative_logsumexp(g):
    """In each direction and along each axis, on numbers whose exponentials overflow, and on infinities and NaN."""
    x, g.special = g.input([(3, 4), 5, 2], scale=200), True
    for axis, exclusive, reverse in [(0, False, False), (1, True, False), (-1, False, True), (1, True, True)]:
        g.out(**{f"sums{exclusive}{reverse}": tf.math.cumulative_logsumexp(x, axis, exclusive, reverse)})
    odd = np.float64([[1, np.nan, 2], [np.inf, np.inf, 1], [-np.inf, -np.inf, 1]])
    g.out(odd=tf.math.cumulative_logsumexp(g.given("odd", odd), 1))


@graph_case
def next_after(g):
    """The bits of each float's neighbour, from zeros and infinities too."""
    for dtype, bits in [("float32", tf.int32), ("float64", tf.int64)]:
        x = g.given(dtype, np.array([0, -0.0, 1, -2.5, np.inf, -np.inf, np.finfo(dtype).max, np.nan], dtype))
        neighbours = tf.math.nextafter(x[:, None], x)
        g.out(
            **{
                dtype + "_bits": tf.where(
                    tf.math.is_nan(neighbours), tf.constant(7, bits), tf.bitcast(neighbours, bits)
                )
            }
        )


if __name__ == "__main__":
    main(__doc__)
