% The Octave side of octave_process.py. For each byte on its input, this makes the call that
% request.mat describes, saves reply.mat, and prints the word that it was started with.

% Figures and pauses do nothing. Functions that are defined here come before all files.
silenced = {"axes", "axis", "bar", "box", "caxis", "cla", "clc", "clf", "clim", "close", ...
  "colorbar", "colormap", "contour", "daspect", "display_network", "displayColorNetwork", ...
  "drawnow", "figure", "gca", "gcf", "get", "grid", "histogram", "hold", "image", "imagesc", ...
  "imshow", "imwrite", "input", "keyboard", "legend", "line", "loglog", "mesh", "montage", ...
  "nexttile", "pause", "plot", "plot3", "print", "saveas", "savefig", "scatter", "scatter3", ...
  "semilogx", "semilogy", "set", "sgtitle", "shg", "showBases", "stem", "subplot", "surf", ...
  "text", "tiledlayout", "title", "waitbar", "waitforbuttonpress", "xlabel", "xlim", "ylabel", ...
  "ylim", "zlabel"};
for name = silenced
  eval(["function varargout = " name{1} "(varargin), varargout = cell(1, nargout); end"]);
end

global params  % The starter's script makes it global, and some solutions rely on that.
folder = pwd();
while ! isempty(fread(stdin, 1))
  request = load(fullfile(folder, "request.mat"));
  reply = struct("stage", "loading");
  try
    takes = nargin(request.name);  % This parses the file.
    gives = nargout(request.name);
    reply.stage = "signature";
    % A negative count stands for varargin or varargout.
    if (takes >= 0 && takes < numel(request.inputs)) || (gives >= 0 && gives < request.count)
      error("It has %d inputs and %d outputs", takes, gives);
    end
    reply.stage = "running";
    if isstruct(request.inputs{end})
      params = request.inputs{end};
    end
    outputs = cell(1, request.count);
    [outputs{:}] = feval(request.name, request.inputs{:});
    reply.outputs = cellfun(@(x) full(double(x)), outputs, "UniformOutput", false);
    reply.stage = "done";
  catch failure
    reply.message = uint8(failure.message);  % as bytes, since it may quote text in any encoding
    theirs = failure.stack(1:end - 1);  % The last frame is this script.
    theirs = theirs(strncmp({theirs.file}, folder, numel(folder)));
    if ! isempty(theirs)
      reply.file = theirs(1).file;
      reply.line = theirs(1).line;
    end
  end
  save("-v6", fullfile(folder, "reply.mat"), "-struct", "reply");
  printf("\n%s\n", argv(){end});
  fflush(stdout);
end
