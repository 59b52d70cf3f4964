"""Each paper's equations, one token or sentence at a time, in float64. Only the weights come from the models."""

import math

import torch


def read(model, ids):
    return list(model.backbone(input_ids=torch.tensor([ids])).last_hidden_state[0].double())


def linear(layer, x):
    return layer.weight.double() @ x + layer.bias.double()


def softmax(values):
    exponentials = [math.exp(value - max(values)) for value in values]
    return [value / sum(exponentials) for value in exponentials]


def weighted_sum(weights, vectors):
    return sum(weight * vector for weight, vector in zip(weights, vectors, strict=True))


def lstm_direction(lstm, suffix, inputs):
    w_i, w_h, b_i, b_h = (
        getattr(lstm, f"{name}_l0{suffix}").double() for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    h = c = torch.zeros(lstm.hidden_size, dtype=torch.float64)
    outputs = []
    for x in inputs:
        i, f, g, o = (w_i @ x + b_i + w_h @ h + b_h).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        outputs.append(h)
    return outputs


def eramm_probabilities(model, windows_a, windows_b):
    config, head = model.config, model.head
    h_a = [state for ids in windows_a for state in read(model, ids)]
    h_b = [state for ids in windows_b for state in read(model, ids)]
    scale = 1 / math.sqrt(len(h_a[0])) if config.scale_attention else 1
    e = [[float(a @ b) * scale for b in h_b] for a in h_a]  # 1
    tilde_a = [weighted_sum(softmax(e[i]), h_b) for i in range(len(h_a))]  # 2
    tilde_b = [weighted_sum(softmax([row[j] for row in e]), h_a) for j in range(len(h_b))]  # 3

    vectors = []
    for side, (states, tildes) in enumerate([(h_a, tilde_a), (h_b, tilde_b)]):
        m = [torch.cat([h, t, h - t, h * t]) for h, t in zip(states, tildes, strict=True)]  # 4, 5
        forward, backward = lstm_direction(head.lstm, "", m), lstm_direction(head.lstm, "_reverse", m[::-1])[::-1]
        q = [torch.cat(pair) for pair in zip(forward, backward, strict=True)]  # 6, 7
        if config.use_gate:
            gate = head.gates[0 if config.share_gate else side]
            q = [linear(gate, x).sigmoid() * x for x in q]  # 8 to 11
        largest = torch.tensor([max(float(x[k]) for x in q) for k in range(len(q[0]))])
        vectors.append(torch.cat([sum(q) / len(q), largest]))  # 12 to 17

    v_a, v_b = vectors
    z = torch.cat([(v_a - v_b) * (v_a - v_b), v_a * v_b] if config.use_fusion else [v_a, v_b])  # 18 to 20
    return softmax(linear(head.classifier, z).tolist())  # 21


def eramm_loss(probabilities, labels):
    return -sum(y * math.log(p[1]) + (1 - y) * math.log(p[0]) for p, y in zip(probabilities, labels, strict=True))  # 22


def layer_norm(layer, x):
    centred = x - x.mean()
    return centred / ((centred**2).mean() + layer.eps).sqrt() * layer.weight.double() + layer.bias.double()


def position(index, size):
    angles = [index / 10000 ** (2 * (k // 2) / size) for k in range(size)]
    return torch.tensor([math.cos(angle) if k % 2 else math.sin(angle) for k, angle in enumerate(angles)])


def transformer_layer(layer, heads, states):
    projected = [linear(layer.query_key_value, layer_norm(layer.attention_norm, x)).chunk(3) for x in states]
    queries, keys, values = ([parts[k].chunk(heads) for parts in projected] for k in range(3))
    outputs = []
    for x, query in zip(states, queries, strict=True):
        attended = []
        for head in range(heads):
            weights = softmax([float(query[head] @ key[head]) / math.sqrt(len(key[head])) for key in keys])
            attended.append(weighted_sum(weights, [value[head] for value in values]))
        x = x + linear(layer.attention_output, torch.cat(attended))
        inner = linear(layer.feed_forward_input, layer_norm(layer.feed_forward_norm, x))
        outputs.append(x + linear(layer.feed_forward_output, inner * (1 + torch.erf(inner / math.sqrt(2))) / 2))
    return outputs


def hierbert_document(model, sentences):
    config, encoder = model.config, model.document_encoder
    sentences = sentences[: config.max_sentences]
    vectors = [sum(read(model, ids)) / len(ids) for ids in sentences]
    scale = float(encoder.position_scale) if config.learn_position_scale else 1
    outputs = []
    for start in range(0, len(vectors), config.document_window):
        states = [
            x + scale * position(i, len(x)) for i, x in enumerate(vectors[start : start + config.document_window])
        ]
        for layer in encoder.layers:
            states = transformer_layer(layer, config.document_heads, states)
        outputs += states
    weights = [len(ids) if config.weigh_by_length else 1 for ids in sentences]
    return weighted_sum(weights, outputs) / sum(weights)


def cosine(a, b):
    return float(a @ b) / math.sqrt(float(a @ a) * float(b @ b))


def contrastive_loss(cosines, labels, margin):
    distances = [1 - value for value in cosines]
    return sum(d**2 if y else max(0, margin - d) ** 2 for d, y in zip(distances, labels, strict=True)) / 2


def embed(model, ids):
    return [model.backbone.weight[token].double() for token in ids]


def bilstm(lstm, inputs):
    """Each direction's states."""
    return lstm_direction(lstm, "", inputs), lstm_direction(lstm, "_reverse", inputs[::-1])[::-1]


def joined(directions):
    return [torch.cat(pair) for pair in zip(*directions, strict=True)]


def mean_and_max(states):
    return torch.cat([sum(states) / len(states), torch.stack(states).amax(0)])


def classify(model, features):
    layers = model.head.classifier
    return softmax(linear(layers[4], linear(layers[1], torch.cat(features)).tanh()).tolist())[1]


def siamese_lstm(model, a, b):
    u, v = (mean_and_max(joined(bilstm(model.head.lstm, embed(model, ids)))) for ids in (a, b))
    return classify(model, [(u - v).abs(), u * v])


def esim(model, a, b):
    head = model.head
    a, b = (joined(bilstm(head.encoding, embed(model, ids))) for ids in (a, b))

    def infer(states, others):
        aligned = [weighted_sum(softmax([float(h @ other) for other in others]), others) for h in states]
        features = (torch.cat([h, t, h - t, h * t]) for h, t in zip(states, aligned, strict=True))
        return mean_and_max(joined(bilstm(head.composition, [linear(head.projection[0], m).relu() for m in features])))

    return classify(model, [infer(a, b), infer(b, a)])


def bimpm(model, a, b):
    head = model.head
    a, b = (bilstm(head.context, embed(model, ids)) for ids in (a, b))

    def match(layer, h, others, end):
        full, pooled, attentive, max_attentive = layer.perspectives.weight.double().chunk(4)
        weights = [cosine(h, other) for other in others]
        mean, best = weighted_sum(weights, others), others[weights.index(max(weights))]
        values = [cosine(w * h, w * end) for w in full]
        values += [max(cosine(w * h, w * other) for other in others) for w in pooled]
        values += [cosine(w * h, w * mean) for w in attentive] + [cosine(w * h, w * best) for w in max_attentive]
        return torch.tensor(values, dtype=torch.float64)

    def aggregate(own, other):
        forwards = [match(head.forwards, h, other[0], other[0][-1]) for h in own[0]]
        backwards = [match(head.backwards, h, other[1], other[1][0]) for h in own[1]]
        forwards, backwards = bilstm(head.aggregation, joined([forwards, backwards]))
        return [forwards[-1], backwards[0]]

    return classify(model, aggregate(a, b) + aggregate(b, a))


def abcnn(model, a, b):
    def attention(own, others):
        return [torch.stack([1 / (1 + (h - other).norm()) for other in others]) for h in own]

    def convolve(block, own, others):
        weight, layer = block.attention_features.weight.double()[:, : len(others)], block.convolution
        rows = [torch.cat([h, weight @ row]) for h, row in zip(own, attention(own, others), strict=True)]
        rows = [0 * rows[0]] * 2 + rows + [0 * rows[0]] * 2
        windows = (torch.stack(rows[start : start + 3], 1) for start in range(len(own) + 2))
        return [((layer.weight * window).sum((1, 2)) + layer.bias).tanh() for window in windows]

    def pool(own, others):
        weighted = [h * row.sum() for h, row in zip(own, attention(own, others), strict=True)]
        return [sum(weighted[start : start + 3]) / 3 for start in range(len(own) - 2)]

    def compare(first, second):
        u, v = sum(first) / len(first), sum(second) / len(second)
        return [torch.tensor([cosine(u, v)]), (u - v).abs()]

    a, b = embed(model, a), embed(model, b)
    features = compare(a, b)
    for block in model.head.blocks:
        a, b = convolve(block, a, b), convolve(block, b, a)
        features += compare(a, b)
        a, b = pool(a, b), pool(b, a)
    return classify(model, features)


def cross_encoder(model, a, b):
    types = torch.tensor([[0] * len(a) + [1] * (len(b) - 1)])
    first = model.backbone(input_ids=torch.tensor([[*a, *b[1:]]]), token_type_ids=types)[0][0, 0].double()
    return softmax(linear(model.head[3], linear(model.head[0], first).tanh()).tolist())[1]
