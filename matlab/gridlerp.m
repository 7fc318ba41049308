%GRIDLERP  Exact interpolation of gridded data. Axes and positions count from 1.
%   B = GRIDLERP('resample', A, POSITIONS)      every line at the same positions
%   B = GRIDLERP('interp', A, NODES, AT)        the same in physical units
%   B = GRIDLERP('rebin', A, EDGES, NEW_EDGES)  means over cells to means over other cells
%   B = GRIDLERP('resize', A, SHAPE)            a new size
%   B = GRIDLERP('sample', A, {Y, X})           any points
%   B = GRIDLERP('grid', A, {Y, X}, 'nodes', {YS, XS})  the same in physical units
%   A = GRIDLERP('splat', B, {Y, X}, SHAPE)     the transpose of 'sample'
%   B = GRIDLERP('affine', A, MATRIX)           reads A at MATRIX * [index; 1]
%   B = GRIDLERP('perspective', A, MATRIX)      the same, over its last element
%
%   Options follow as pairs, such as 'method', 'cubic', 'boundary', 'mirror'.
%   They are in gridlerp's manual, in docs/matlab.md.
function varargout = gridlerp(varargin)
error('gridlerp:other', 'The MEX file is not built; see docs/matlab.md.');
end
