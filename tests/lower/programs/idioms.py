"""Ways in which networks use sequences, and which statements drawn one by one would seldom make."""

from onnx import TensorProto

from lower.programs.tensors import Tensors


class Idioms(Tensors):
    def idiom(self, scope):
        kinds = [self.cut_network] * 3 + [self.cut_image] * 2 + [self.cut_reshaped]
        kinds += [self.guard_last_piece] * 2 + [self.compare_lengths]
        kinds += [self.each_chunk] * 2 * (self.has_list_flow and scope.depth < 2)
        self.pick(*kinds)(scope, self.pick(self.recent(scope.tensors), *scope.tensors[:2]))

    def cut(self, scope, x, axis):
        """The length and the last piece of a cut show whether the shape of `x` was understood."""
        chunk = [self.constant(scope, self.pick(2, 3))] if self.chance(0.6) else []
        items = self.emit(scope, "SplitToSequence", x, *chunk, axis=axis)
        scope.lists.append(items)
        scope.numbers.append(self.emit(scope, "SequenceLength", items))
        scope.tensors.append(self.emit(scope, "SequenceAt", items, self.constant(scope, -1)))

    def cut_network(self, scope, x):
        x = self.chain(scope, x)
        self.cut(scope, x, self.axis_of(len(self.shape_of(x)) or 1))

    def cut_image(self, scope, x):
        if self.dtype.kind == "f":
            x = self.pick(self.pool, self.convolve)(scope, x, self.shape_of(x) or [1])
        self.cut(scope, x, -1)

    def cut_reshaped(self, scope, x):
        self.cut(scope, self.reshape_by_number(scope, x), 0)

    def compare_lengths(self, scope, x):
        """The inputs' axes may share a name."""
        axis = self.pick(0, -1)
        first, second = scope.tensors[0], scope.tensors[:2][-1]
        for tensor in (first, second):
            items = self.emit(scope, "SplitToSequence", tensor, axis=axis)
            scope.numbers.append(self.emit(scope, "SequenceLength", items))
        is_shorter = self.less(scope, *scope.numbers[-2:])
        scope.tensors += self.choose(scope, is_shorter, lambda _: [second], lambda _: [first])

    def guard_last_piece(self, scope, x):
        """Only the lowered model shows onnxruntime how short the piece is."""
        axis = self.pick(0, -1, -1)
        chunk = self.constant(scope, self.pick(2, 3, 4))
        items = self.emit(scope, "SplitToSequence", x, chunk, axis=axis)
        piece = self.emit(scope, "SequenceAt", items, self.constant(scope, -1))
        scope.tensors.append(self.guarded(scope, piece, axis))

    def each_chunk(self, scope, x):
        """Cuts, maps and joins. The operators fit one chunk, which may be the short last one."""

        def add_table(scope, piece):
            return self.emit(scope, "Add", piece, self.weights(scope, *self.shape_of(piece)))

        shape = self.shape_of(x) or [1]
        axis = self.axis_of(len(shape))
        chunk = self.constant(scope, self.pick(2, 3, shape[axis] + 1, shape[axis] + 2))
        chunks = self.emit(scope, "SplitToSequence", x, chunk, axis=axis)
        inner = scope.inner()
        counter, going = self.parameter(self.constant(inner, self.pick(0, -1))), self.name()
        piece = self.emit(inner, "SequenceAt", chunks, counter)
        before = [self.name() for _ in range(self.pick(1, 2))]
        kinds = [self.chain, self.guarded, add_table, add_table]
        after = [
            self.emit(inner, "SequenceInsert", items, self.pick(*kinds)(inner, piece))
            for items in before
        ]
        inputs = [(counter, TensorProto.INT64), (going, TensorProto.BOOL), *before]
        body = self.graph(inner, inputs, [going, *after])
        empty = [self.emit(scope, "SequenceEmpty", dtype=self.element) for _ in before]
        trips = self.emit(scope, "SequenceLength", chunks)
        lists = self.emit_many(scope, "Loop", [trips, "", *empty], len(after), body=body)
        scope.tensors += [self.emit(scope, "ConcatFromSequence", s, axis=axis) for s in lists]
