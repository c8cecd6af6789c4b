// One output's SL2VL map, and its choice among the data VLs. docs/blocks/vl_arbiter.md has the
// contract.
module vl_arbiter #(
    parameter int Entries = verbena_regs_pkg::PortArbitrationCount / 2,  // a power of two, from 2
    parameter int Vls = 15,
    parameter int Inputs = verbena_regs_pkg::PortSl2VlCount / 2  // a power of two, from 2
) (
    input logic clk_i,
    input logic rst_ni,

    // Registers, by their offset in the port's window.
    input  logic        read_i,
    input  logic        write_i,
    input  logic [11:0] addr_i,
    input  logic [31:0] wdata_i,
    output logic [31:0] rdata_o,

    input  logic                      map_i,
    input  logic [$clog2(Inputs)-1:0] input_i,
    input  logic [               3:0] sl_i,
    output logic [               3:0] vl_o,

    input  logic [Vls-1:0] ready_i,
    output logic [Vls-1:0] grant_o,
    input  logic           charge_i,
    input  logic [   14:0] words_i,

    // Two SL2VL words for each input. The RAM answers a read within the cycle.
    output logic                    ram_read_o,
    output logic                    ram_write_o,
    output logic [$clog2(Inputs):0] ram_addr_o,
    output logic [            31:0] ram_wdata_o,
    input  logic [            31:0] ram_rdata_i
);
  localparam int WeightLsb = verbena_regs_pkg::PortArbitrationWeightLsb;
  localparam int WeightWidth = verbena_regs_pkg::PortArbitrationWeightWidth;
  localparam int VlLsb = verbena_regs_pkg::PortArbitrationVlLsb;
  localparam int VlWidth = verbena_regs_pkg::PortArbitrationVlWidth;
  localparam int LimitLsb = verbena_regs_pkg::PortHighLimitLimitLsb;
  localparam int LimitWidth = verbena_regs_pkg::PortHighLimitLimitWidth;
  localparam int TableStride = verbena_regs_pkg::PortArbitrationCount / 2 * 4;

  localparam int PlaceWidth = $clog2(Entries);
  localparam int InputWidth = $clog2(Inputs);
  localparam int TurnWidth = WeightWidth + 4;  // a unit of weight is 16 words
  localparam int HighWidth = LimitWidth + 10;  // a unit of the limit is 1,024 words
  localparam int Low = 0;
  localparam int High = 1;

  // Whether `addr` is among the `count` registers from `offset`.
  function automatic logic hits(input logic [11:0] addr, input logic [31:0] offset,
                                input logic [31:0] count);
    hits = 32'(addr) - offset < 4 * count;
  endfunction

  // SL2VL. A word that was not written since its half's common word was reads as that word, so a
  // write for all inputs need not walk the RAM.

  logic [31:0] common_lower_q, common_upper_q, sl2vl;
  logic [Inputs-1:0] own_lower_q, own_upper_q;
  logic [InputWidth-1:0] sl2vl_input;
  logic sl2vl_upper, at_sl2vl, at_sl2vl_all;

  assign at_sl2vl = hits(addr_i, verbena_regs_pkg::PortSl2VlOffset, 2 * Inputs);
  assign at_sl2vl_all = hits(addr_i, verbena_regs_pkg::PortSl2VlAllOffset, 2);
  assign ram_addr_o = map_i ? {input_i, sl_i[3]} : addr_i[2+:InputWidth+1];
  assign sl2vl_input = ram_addr_o[InputWidth:1];
  assign sl2vl_upper = ram_addr_o[0];
  assign ram_read_o = (map_i || read_i && at_sl2vl) &&
      (sl2vl_upper ? own_upper_q[sl2vl_input] : own_lower_q[sl2vl_input]);
  assign ram_write_o = write_i && at_sl2vl;
  assign ram_wdata_o = wdata_i;
  assign sl2vl = ram_read_o ? ram_rdata_i : sl2vl_upper ? common_upper_q : common_lower_q;
  assign vl_o = sl2vl[{sl_i[2:0], 2'b00}+:4];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      common_lower_q <= '0;
      common_upper_q <= '0;
      own_lower_q <= '0;
      own_upper_q <= '0;
    end else if (ram_write_o) begin
      if (sl2vl_upper) own_upper_q[sl2vl_input] <= 1'b1;
      else own_lower_q[sl2vl_input] <= 1'b1;
    end else if (write_i && at_sl2vl_all) begin
      if (sl2vl_upper) begin
        common_upper_q <= wdata_i;
        own_upper_q <= '0;
      end else begin
        common_lower_q <= wdata_i;
        own_lower_q <= '0;
      end
    end
  end

  // The high limit, and the choice between the tables.

  logic [LimitWidth-1:0] limit_q;
  logic [HighWidth-1:0] high_words_q;  // sent since the low table last sent
  logic [HighWidth:0] high_words_sum;
  logic [1:0] offers, wins;
  logic [2*VlWidth-1:0] offered_vls;
  logic [VlWidth-1:0] granted_vl;
  logic at_limit, limited, high_spent;

  assign at_limit = hits(addr_i, verbena_regs_pkg::PortHighLimitOffset, 1);
  assign limited = limit_q != '1;
  assign high_spent = limited && high_words_q != '0 && high_words_q >= {limit_q, 10'b0};
  assign high_words_sum = {1'b0, high_words_q} + (HighWidth + 1)'(words_i);
  assign wins[High] = offers[High] && !(high_spent && offers[Low]);
  assign wins[Low] = offers[Low] && !(offers[High] && !high_spent);
  assign granted_vl = wins[High] ? offered_vls[VlWidth+:VlWidth] : offered_vls[0+:VlWidth];
  assign grant_o = Vls'(offers != '0) << granted_vl;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      limit_q <= '0;
      high_words_q <= '0;
    end else if (write_i) begin
      if (at_limit) limit_q <= wdata_i[LimitLsb+:LimitWidth];
    end else if (charge_i && wins[High]) begin
      high_words_q <= high_words_sum[HighWidth] ? '1 : high_words_sum[HighWidth-1:0];
    end else if (charge_i && wins[Low]) begin
      high_words_q <= '0;
    end
  end

`ifdef FORMAL
  always_comb begin
    assert ((grant_o & (grant_o - 1'b1)) == '0);
    assert ((grant_o & ~ready_i) == '0);
  end
`endif

  // The tables. Each keeps its entries' VLs as bit planes, so that one operation on words compares
  // a VL with all of them.

  function automatic logic [VlWidth-1:0] vl_of(input logic [VlWidth*Entries-1:0] planes,
                                               input logic [PlaceWidth-1:0] place);
    logic [Entries-1:0] plane;
    for (int b = 0; b < VlWidth; b++) begin
      plane = planes[b*Entries+:Entries];
      vl_of[b] = plane[place];
    end
  endfunction

  function automatic logic [Entries-1:0] with_bit(input logic [Entries-1:0] mask,
                                                  input logic [PlaceWidth-1:0] place,
                                                  input logic value);
    with_bit = value ? mask | Entries'(1) << place : mask & ~(Entries'(1) << place);
  endfunction

  function automatic logic [PlaceWidth-1:0] find_first(input logic [Entries-1:0] mask);
    logic [Entries-1:0] rest;
    rest = mask;
    for (int b = PlaceWidth - 1; b >= 0; b--) begin
      find_first[b] = (rest & ~({Entries{1'b1}} << (1 << b))) == '0;
      rest = find_first[b] ? rest >> (1 << b) : rest;
    end
  endfunction

  // An entry sends while it has weight left, even a packet larger than that.
  function automatic logic [TurnWidth-1:0] spend(input logic [TurnWidth-1:0] left,
                                                 input logic [14:0] words);
    spend = 15'(left) > words ? left - words[TurnWidth-1:0] : '0;
  endfunction

  logic [PlaceWidth-1:0] addr_place;
  logic [WeightWidth-1:0] new_weight;
  logic [63:0] entries_read;

  assign addr_place = addr_i[2+:PlaceWidth];
  assign new_weight = wdata_i[WeightLsb+:WeightWidth];

  for (genvar t = Low; t <= High; t++) begin : gen_table
    logic [WeightWidth-1:0] weights_q[Entries];  // not reset: valid where weighted_q is set
    logic [Entries-1:0] weighted_q, eligible, later, serves;
    logic [VlWidth*Entries-1:0] planes_q;
    logic [PlaceWidth-1:0] current_q, current_d;
    logic [TurnWidth-1:0] left_q;  // of the current entry's weight, in words
    logic [VlWidth-1:0] offered_vl;
    logic [31:0] entry_read;
    logic at_table, stays;

    assign at_table = hits(
        addr_i, verbena_regs_pkg::PortArbitrationOffset + t * TableStride, Entries
    );

    always_comb begin
      serves = '0;
      eligible = '0;
      later = '0;
      stays = 1'b0;
      current_d = current_q;
      offered_vl = '0;
      // The guards change no grant. They spare a simulator the search.
      if (ready_i != '0 && weighted_q != '0) begin
        for (int vl = 0; vl < Vls; vl++) begin
          if (ready_i[vl]) begin
            serves = weighted_q;
            for (int b = 0; b < VlWidth; b++) begin
              serves = serves & (planes_q[b*Entries+:Entries] ^ {Entries{!vl[b]}});
            end
            eligible = eligible | serves;
          end
        end
        stays = left_q != '0 && eligible[current_q];
        if (!stays) begin
          later = eligible & ({Entries{1'b1}} << 1 << current_q);
          current_d = find_first(later != '0 ? later : eligible);
        end
        offered_vl = vl_of(planes_q, current_d);
      end
    end

    assign offers[t] = eligible != '0;
    assign offered_vls[t*VlWidth+:VlWidth] = offered_vl;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        weighted_q <= '0;
        planes_q <= '0;
        current_q <= '0;
        left_q <= '0;
      end else if (write_i) begin
        if (at_table) begin
          current_q <= '0;
          left_q <= {addr_place == '0 ? new_weight : weighted_q[0] ? weights_q[0] : '0, 4'b0};
          weighted_q <= with_bit(weighted_q, addr_place, new_weight != '0);
          for (int b = 0; b < VlWidth; b++) begin
            planes_q[b*Entries+:Entries] <=
                with_bit(planes_q[b*Entries+:Entries], addr_place, wdata_i[VlLsb+b]);
          end
        end
      end else if (charge_i && wins[t]) begin
        current_q <= current_d;
        if (stays) left_q <= spend(left_q, words_i);
        else left_q <= spend({weights_q[current_d], 4'b0}, words_i);
      end
    end

    always_ff @(posedge clk_i) begin
      if (write_i && at_table) weights_q[addr_place] <= new_weight;
    end

    always_comb begin
      entry_read = '0;
      if (read_i && at_table) begin
        entry_read[WeightLsb+:WeightWidth] = weighted_q[addr_place] ? weights_q[addr_place] : '0;
        entry_read[VlLsb+:VlWidth] = vl_of(planes_q, addr_place);
      end
    end

    assign entries_read[t*32+:32] = entry_read;

`ifdef FORMAL
    // No starvation. Take any entry that has weight and whose VL is ready. Something is granted, and
    // each packet of another VL lowers the entry's rank, which no idle cycle raises. The rank is a
    // natural number, so the VL gets its turn.
    (* anyconst *) logic [PlaceWidth-1:0] watched;
    logic [PlaceWidth-1:0] entries_ahead;
    logic [HighWidth-1:0] other_table_ahead;
    logic [PlaceWidth+TurnWidth+HighWidth-1:0] rank, rank_q;
    logic [15:0] watched_vl;
    logic waits, passed_over_q, idled_q;

    assign watched_vl = 16'b1 << vl_of(planes_q, watched);
    assign waits = weighted_q[watched] && (ready_i & watched_vl) != '0;
    assign entries_ahead = watched - current_q - 1'b1;
    assign other_table_ahead = t == Low ? ~high_words_q : HighWidth'(high_words_q != '0);
    assign rank = {entries_ahead, left_q, other_table_ahead};

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        rank_q <= '0;
        passed_over_q <= 1'b0;
        idled_q <= 1'b0;
      end else begin
        rank_q <= rank;
        passed_over_q <= waits && (grant_o & watched_vl) == '0 && !write_i && charge_i &&
            words_i != '0 && (t == High || limit_q < 255);
        idled_q <= !write_i && !charge_i;
      end
    end

    always_comb begin
      if (waits) assert (grant_o != '0);
      if (passed_over_q) assert (rank < rank_q);
      if (idled_q) assert (rank == rank_q);
    end
`endif
  end

  assign rdata_o = at_sl2vl ? sl2vl :
      at_limit ? 32'(limit_q) << LimitLsb : entries_read[31:0] | entries_read[63:32];
endmodule
