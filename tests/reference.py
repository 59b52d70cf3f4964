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
