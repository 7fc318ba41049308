function matlab_test(manual)
% Tests the MEX function against Octave's own interpolation, and against plain sums.
rand('state', 1);
reads_in_place();
lines(); maps(); stages(); nodes(); sizes(); points(); grids(); matrices(); classes(); adjoints();
errors();
runs_the_manual(manual);
gridlerp('threads', 2);
gridlerp('resize', rand(600), [900 900]);
clear gridlerp  % Its threads must survive this.
assert(gridlerp('resample', [1 3], 1.5), 2);
disp('every result is right');
end

function near(got, wanted, bound)
if nargin < 3, bound = 1e-11; end
assert(double(got), wanted, bound);
end

function reads_in_place()
for make = {@() ones(4096, 4096), @() complex(ones(4096, 4096), 1)}
  data = make{1}();
  before = getrusage().maxrss;
  assert(size(gridlerp('resample', data, 1.5)), [1 4096]);
  assert(getrusage().maxrss - before < 32 * 1024, 'the data was copied');
  clear data
end
end

function lines()
A = rand(9, 5); x = 1 + 8 * rand(1, 7); V = rand(3, 4, 9);
near(gridlerp('resample', A, x), interp1(A, x'));
near(gridlerp('resample', A', x', 'axis', 2), interp1(A, x')');
near(gridlerp('resample', A(:, 1)', x), interp1(A(:, 1)', x));
near(gridlerp('resample', V, x, 'axis', 3), permute(interp1(permute(V, [3 1 2]), x'), [2 3 1]));
near(gridlerp('resample', A, [1 9]), A([1 9], :), 0);
near(gridlerp('resample', A, uint8([2 4])), A([2 4], :), 0);
near(gridlerp('resample', A, [0 11], 'boundary', 'mirror'), A([2 7], :), 0);
near(gridlerp('resample', A, [0 11], 'boundary', 'fill', 'fill', -1, 'a', []), -ones(2, 5), 0);
near(gridlerp('resample', A, x, 'method', 'spline', 'ends', 'not-a-knot'), interp1(A, x', 'spline'));
near(gridlerp('resample', A, x, 'method', 'pchip'), interp1(A, x', 'pchip'));
% Subtracting 1 from this in single would round it.
far = single(-1023.9);
near(gridlerp('resample', [0 1], far, 'boundary', 'extrapolate'), double(far) - 1);
assert(size(gridlerp('resample', A, [])), [0 5]);
end

function maps()
V = rand(9, 3, 4); two = 1 + 8 * rand(6, 2); own = 1 + 8 * rand(6, 3, 4);
in_turn = gridlerp('resample', V, two);
shifted = gridlerp('resample', V, two, 'first_line', 2);
each = gridlerp('resample', V, own);
for line = 1:12
  near(in_turn(:, line), interp1(V(:, line), two(:, 2 - mod(line, 2))));
  near(shifted(:, line), interp1(V(:, line), two(:, 1 + mod(line, 2))));
  near(each(:, line), interp1(V(:, line), own(:, line)));
end
near(gridlerp('resample', V(:, :, 1), own(:, :, 1)), each(:, :, 1));
near(gridlerp('resample', permute(V, [2 1 3]), two', 'axis', 2), permute(in_turn, [2 1 3]));
end

function stages()
raw = uint16(randi(4095, 8, 3)); x = [1.5 2.25 7]; back = rand(8, 1); window = [1; 2i; 3];
got = gridlerp('resample', raw * 16, x, 'shift', 4, 'subtract', back, 'multiply', window, ...
               'pad_to', 4, 'dtype', 'single');
near(got, [interp1(double(raw) - back, x') .* window; 0 0 0], 1e-2);
near(gridlerp('resample', raw, x, 'subtract', 'mean'), interp1(double(raw) - mean(raw, 2), x'), 1e-2);
near(gridlerp('resample', raw, [1 4], 'channels', 2, 'channel', 2, 'length', 4), double(raw([2 8], :)), 0);
end

function nodes()
t = cumsum(0.1 + rand(8, 3)); A = rand(8, 3); at = [t(2, 1) + 0.05; 1.9; 100];
near(gridlerp('interp', A, t(:, 1)', at), interp1(t(:, 1), A, at, 'linear', NaN));
near(gridlerp('interp', A, t(:, 1), at(1), 'method', 'pchip'), interp1(t(:, 1), A, at(1), 'pchip'));
own = gridlerp('interp', A, t, at);
for line = 1:3, near(own(:, line), interp1(t(:, line), A(:, line), at, 'linear', NaN)); end
near(gridlerp('interp', [0 10], [0 180], 270, 'period', 360), 5);
near(gridlerp('interp', [1 3 5 7 9], 1:5, 2.5, 'method', 'makima'), 4);
near(gridlerp('rebin', [1 2 6], 0:3, [0 1.5 3]), [4 14] / 3);
end

function sizes()
A = rand(4, 6); C = rand(4, 6, 3);
near(gridlerp('resize', A, [7 11], 'align', 'corners'), interp2(A, 1));
near(gridlerp('resize', C, [2 1], 'method', 'area'), [mean(mean(C(1:2, :, :))); mean(mean(C(3:4, :, :)))]);
near(gridlerp('resize', [0 2 4], 5, 'align', 'corners'), 0:4);
near(gridlerp('resize', A, 2, 'axes', 3), cat(3, A, A));
near(gridlerp('resize', A, [8 11], 'method', {'nearest', 'linear'}, 'align', 'centers')(1:2:end, :), ...
     gridlerp('resize', A, 11, 'axes', 2));
near(gridlerp('resize', A, [2 6], 'antialias', false), (A([1 3], :) + A([2 4], :)) / 2);
assert(gridlerp('resize', int16([7 7 9 7 3 3 3 9]), 2, 'method', 'label'), int16([7 3]));
end

function points()
C = rand(5, 7, 3); A = C(:, :, 1); y = 6 * rand(4, 2); x = 8 * rand(4, 2);
near(gridlerp('sample', A, {y, x}), interp2(A, x, y, 'linear', NaN));
near(gridlerp('sample', A, {x, y}, 'axes', [2 1]), interp2(A, x, y, 'linear', NaN));
near(gridlerp('sample', A, {[1.5; 2], [1 2 3.5]}), interp2(A, [1 2 3.5], [1.5; 2]));
coloured = gridlerp('sample', C, {y, x}, 'fill', [1 2 3]);
for k = 1:3, near(coloured(:, :, k), interp2(C(:, :, k), x, y, 'linear', k)); end
near(gridlerp('sample', C, {y, x, 2.5}), interpn(C, y, x, 2.5 + 0 * x, 'linear', NaN));
near(gridlerp('sample', A, {2, 3, 1}), A(2, 3), 0);
near(gridlerp('sample', A(1, :), x), interp1(A(1, :), x, 'linear', NaN));
near(gridlerp('sample', A(:, 1), y), interp1(A(:, 1), y, 'linear', NaN));
near(gridlerp('sample', A, {ones(5, 7), 0}, 'relative', true), [A(2:5, :); NaN(1, 7)], 0);
near(gridlerp('sample', [1 3 7], [0.5 0.5 -1], 'relative', true), [2 5 3]);
near(gridlerp('sample', [1 3 7], 2.5, 'derivative', 1), 4);
near(gridlerp('sample', [1 -9 7], [1 1.5 2], 'nodata', -9)([1 3]), [1 -9]);
near(gridlerp('sample', A, {(1:7)' * 0.5 + 1}, 'batch_axes', 2)(1, 3), (A(2, 3) + A(3, 3)) / 2);
end

function grids()
A = rand(5, 7); ys = cumsum(0.2 + rand(1, 5)); xs = linspace(0, 3, 7);
y = ys(1) + (ys(5) - ys(1)) * rand(4, 1); x = 3 * rand(1, 3);
near(gridlerp('grid', A, {y, x}, 'nodes', {ys, xs}), interp2(xs, ys, A, x, y));
near(gridlerp('grid', A, {x', x}, 'extent', [0 4; 0 3]), interp2(xs, 0:4, A, x, x'));
near(gridlerp('grid', A, {[1 5], [7 1.5]}), [A(1, 7), (A(5, 1) + A(5, 2)) / 2]);
near(gridlerp('grid', [0 10 30], [1.5 2.5]), [5 20]);
near(gridlerp('grid', [0 10; 2 12], {0.5, 270}, 'nodes', {[0 1], [0 180]}, 'period', [NaN 360]), 6);
near(gridlerp('grid', [0 10; 2 12], {1.5, 1.5}, 'output', 'value_and_gradient'), [6; 2; 10]);
end

function matrices()
A = rand(6, 8); [x, y] = meshgrid(1:5, 1:4);
H = [0.9 0.2 0.3; -0.1 1.1 0.7; 0.01 0.02 1];
read = @(M, w) interp2(A, (M(2, 1) * y + M(2, 2) * x + M(2, 3)) ./ w, ...
                          (M(1, 1) * y + M(1, 2) * x + M(1, 3)) ./ w, 'linear', NaN);
near(gridlerp('affine', A, H(1:2, 1:2), 'offset', H(1:2, 3), 'shape', [4 5]), read(H, 1));
near(gridlerp('affine', A, H(1:2, :), 'shape', [4 5]), read(H, 1));
near(gridlerp('affine', A, [H(1:2, :); 0 0 1], 'shape', [4 5]), read(H, 1));
near(gridlerp('perspective', A, H, 'shape', [4 5]), read(H, 0.01 * y + 0.02 * x + 1));
near(gridlerp('affine', A, [0 1 0; -1 0 9], 'shape', [8 6]), rot90(A), 0);
near(gridlerp('affine', [0 2 4], 0.5, 'offset', 0.5, 'shape', 5), 0:4);
% The first sample is not lost to the rounding of the offset.
for step = 0.01:0.01:0.99
  near(gridlerp('affine', A, step * eye(2), 'offset', 1 - step)(1), A(1));
end
both = gridlerp('affine', cat(3, A, 2 * A), permute(cat(3, H(1:2, :), eye(2, 3)), [3 1 2]), ...
                'batch_axes', 3, 'shape', [4 5]);
near(both, cat(3, read(H, 1), 2 * A(1:4, 1:5)));
end

function classes()
for name = {'int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', 'int64', 'uint64', 'single', 'double'}
  assert(gridlerp('resample', cast([2 6], name{1}), 1.5, 'dtype', name{1}), cast(4, name{1}));
end
assert(gridlerp('resample', uint16([1 2]), 1.5), single(1.5));
assert(gridlerp('resample', [1 2i], 1.5, 'dtype', 'single'), single(0.5 + 1i));
assert(gridlerp('resize', [true false], 4, 'method', 'nearest'), logical([1 1 0 0]));
big = intmax('int64') - 1;
assert(gridlerp('sample', int64([1 2]), 9, 'method', 'nearest', 'fill', big), big);
end

function adjoints()
A = rand(5, 7); at = {6 * rand(4, 2), 8 * rand(4, 2)}; V = rand(9, 3, 2);
calls = {{'sample', A, at, 'boundary', 'pad'}, {'resize', A, [8 3], 'method', 'cubic'}, ...
         {'resample', V, 1 + 8 * rand(4, 2)}, {'affine', A, [0.9 0.1; 0 1], 'fill', 0}, ...
         {'sample', A(1, :), 1 + 6 * rand(2, 3)}};
for call = calls
  B = gridlerp(call{1}{:});
  W = rand(size(B));
  back = gridlerp(call{1}{:}, 'adjoint', W);
  assert(size(back), size(call{1}{2}));
  near(dot(back(:), call{1}{2}(:)), dot(B(:), W(:)), 1e-9);
end
near(gridlerp('splat', [4 8], {[1 2], [1.25 2]}, [2 2]), [3 1; 0 8]);
assert(gridlerp('splat', single(4), 1.25, [1 3]), single([3 1 0]));
end

function refuses(id, text, varargin)
try
  gridlerp(varargin{:});
catch caught
  assert(strcmp(caught.identifier, ['gridlerp:' id]) && any(strfind(caught.message, text)), ...
         'wanted "%s", but got %s "%s"', text, caught.identifier, caught.message);
  return
end
error('wanted "%s", but there was no error', text);
end

function errors()
A = rand(4, 5);
refuses('value', 'name an operation first');
refuses('value', 'no operation ''warp''', 'warp', A);
refuses('value', 'use gridlerp(''interp'', data, nodes, at)', 'interp', A, 1:4);
refuses('value', 'pairs of a name and a value', 'resize', A, 2, 'method');
refuses('value', 'argument 4 must be the name', 'resize', A, 2, 3, 4);
refuses('value', 'did you mean ''method''', 'resize', A, 2, 'Method', 'cubic');
refuses('value', 'did you mean ''cubic''', 'resize', A, 2, 'method', 'cubik');
refuses('value', 'whole numbers', 'resize', A, 2.5);
refuses('value', '''axis'' has 0', 'resample', A, 1, 'axis', 0);
refuses('value', '''axes'' has 17', 'resize', A, 1, 'axes', 17);
refuses('value', 'counts from 0', 'resample', A, 0:3);
refuses('value', 'must be a cell', 'sample', A, [1 2; 3 4]);
refuses('value', 'coordinates is empty', 'sample', A, {});
refuses('value', 'differ in size along axis 2', 'grid', A, {1:2, 1:3});
refuses('value', 'of one class', 'grid', A, {1, single(1)});
refuses('value', 'shape', 'resize', A, 2, 'adjoint', A);
refuses('value', 'at most 16 axes', 'resize', ones([ones(1, 17) 2]), 2);
refuses('type', 'sparse', 'resize', sparse(A), 2);
refuses('type', 'data is char', 'resize', 'text', 2);
refuses('type', 'data is cell', 'resize', {A}, 2);
refuses('type', 'struct', 'sample', A, {1, 1}, 'relative', struct());
refuses('type', 'complex', 'resample', A, 1 + 1i);
refuses('type', '''float16'' is not a numeric class', 'resize', A, 2, 'dtype', 'float16');
refuses('device', 'cuda:99', 'resample', A, 1, 'through', 'cuda:99');
end

function runs_the_manual(manual)
% A line that ends in a comment must give what the comment says.
blocks = regexp(fileread(manual), '```matlab\n(.*?)```', 'tokens');
checked = 0;
for line = strsplit(strjoin([blocks{:}], ''), "\n")
  parts = strsplit(line{1}, '  % ');
  if numel(parts) == 1
    eval(parts{1});
  else
    near(eval(parts{1}), eval(parts{2}));
    checked += 1;
  end
end
assert(checked > 0);
end
